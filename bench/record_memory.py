"""The recorder's memory while short-lived processes come and go.

The first part runs for half a minute; CLEANPERF_SOAK_SECONDS sets another length.
"""
import os
import re
import subprocess
import time
from pathlib import Path

import workloads
from bench.harness import Bench, Word

_CHURN = "while :; do /bin/true; done"


def _heap(pid: int) -> int:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0  # It has just exited.


def _follow_heap(bench: Bench, title: str, *workload: Word) -> None:
    command = [str(word) for word in (bench.cleanperf, "record", "-qgz", "--", *workload)]
    sizes = []
    with subprocess.Popen(command, cwd=bench.scratch) as recorder:
        while recorder.poll() is None:
            sizes.append(_heap(recorder.pid))
            time.sleep(0.5)
    third = len(sizes) // 3
    early, late = max(sizes[:third]), max(sizes[-third:])
    detail = f"{late / 1e6:.1f} MB; first third {early / 1e6:.1f} MB"
    bench.figure(
        f"The recorder's heap after {title}", late / early, "x", detail=detail, at_most=1.25
    )


def run(bench: Bench) -> None:
    seconds = int(os.environ.get("CLEANPERF_SOAK_SECONDS", 30))
    _follow_heap(bench, f"{seconds} s of processes", "timeout", seconds, "sh", "-c", _CHURN)
    jits = bench.program(workloads.ROOT / "workloads" / "short_jits.c", "-O2")
    _follow_heap(bench, "100,000 processes with generated code", jits, 100_000)
