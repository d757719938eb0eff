"""Programs that run in the background while something else is measured, and what they use."""
import contextlib
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Bench
from workloads import ROOT

_PYTHON = "import json, re\nwhile 1: re.sub('a+', 'b', json.dumps([{'a': i} for i in range(999)]))"
BUSY_MACHINE = (
    f'exec /usr/bin/python3 -c "{_PYTHON}"',
    f"while :; do cc -O2 -o /dev/null {ROOT}/workloads/wordcount.c; tar cz {ROOT}/docs | wc; done",
)


@contextlib.contextmanager
def running(bench: Bench, *commands: str) -> Iterator[list[int]]:
    """Yields the process ids of these shell commands."""
    quiet = subprocess.DEVNULL
    processes = [
        subprocess.Popen(["sh", "-c", command], cwd=bench.scratch, stdout=quiet, stderr=quiet)
        for command in commands
    ]
    try:
        yield [process.pid for process in processes]
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def megabytes(pid: int, field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024
