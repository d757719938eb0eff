"""The Pythons and JDKs to try: the system's, and those that scripts/runtimes has fetched."""
import os
import shutil
from pathlib import Path


def _installations(program: str, own: str | None) -> dict[str, Path]:
    found = {"system": Path(own)} if own and Path(own).exists() else {}
    if folder := os.environ.get("CLEANPERF_RUNTIMES"):
        for path in sorted(Path(folder).glob(f"*/bin/{program}")):
            found[path.parent.parent.name] = path
    return found


def pythons() -> dict[str, Path]:
    return _installations("python3", "/usr/bin/python3")


def javas() -> dict[str, Path]:
    return _installations("java", shutil.which("javac") and shutil.which("java"))
