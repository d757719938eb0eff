"""A PostgreSQL server of our own, on a socket in a folder, with pgbench's tables."""
import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
_AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@dataclass
class Server:
    pid: int
    pgbench: list[str]  # The command, to which flags can be added.


@contextlib.contextmanager
def server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="cleanperf-postgres-") as folder:
        os.chmod(folder, 0o777)

        def run(program: str, *arguments: str) -> None:
            user = _AS_USER if os.geteuid() == 0 else []
            words = [*user, f"{PROGRAMS}/{program}", "-D", "data", *arguments]
            subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--locale=C")
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {folder} -c listen_addresses=")
        try:
            pgbench = [f"{PROGRAMS}/pgbench", "-h", folder, "-U", "postgres", "postgres"]
            subprocess.run([*pgbench, "-i", "-q"], check=True, capture_output=True)
            yield Server(int(Path(folder, "data/postmaster.pid").read_text().split()[0]), pgbench)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
