"""script beside perf's, writing to /dev/null."""
from bench import derived
from bench.harness import Bench, Word


def _beside_perf(bench: Bench, title: str, *flags: Word, at_least: int | None = None) -> None:
    ours, theirs = bench.measure_both("script", *flags)
    bench.compare(title, ours, theirs, at_least=at_least)


def run(bench: Bench) -> None:
    recording = bench.calltree_recording()
    _beside_perf(bench, "script", "-i", recording, at_least=8)
    _beside_perf(bench, "script -G", "-i", recording, "-G")
    branches = derived.with_branches(recording, bench.scratch / "branches.data")
    for fields in "pid,ip,brstack", "brstacksym":
        _beside_perf(bench, f"script -F {fields}", "-i", branches, "-F", fields)

    bench.require(root=True)
    copy = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100000")
    seek = (
        "python3",
        "-c",
        "import os\nf = open('/bin/sh')\nfor n in range(200000): os.lseek(f.fileno(), n, 0)",
    )
    for kind, command in ("alike", copy), ("distinct", seek):
        calls = bench.perf_recording(
            f"{kind}-calls", "-e", "raw_syscalls:*", "-m", "64M", "--", *command
        )
        _beside_perf(bench, f"script of 400,000 tracepoints, {kind}", "-i", calls, at_least=5)
