"""What limits the recorder on a large machine: 128 CPUs' samples, replayed by the fake host."""
import os
from collections import Counter
from pathlib import Path

from bench.harness import Bench, Unavailable, Word
from bench.stacks import WORDS

_CPUS = 128
_PERIOD_NS = 1_000_003
_PROFILE_RATE = 5000
_FAKE_HOST = "tests/fake_host/cleanperf-fake"
# A stack belongs to the first of these functions that it has.
_SHARED = {
    "unwind_step": "unwinding, on up to 16 workers",
    "empty_ring": "draining, on up to 16 threads with a ring each",
}
_UNSHARED = {
    "drain_rounds": "starting a round of draining",
    "profile_add_sample": "naming, in order",
    "writer_write": "writing, in order",
    "supervise": "sorting, sample rules and encoding, in order",
}
_PARTS = _SHARED | _UNSHARED


def _describe_machine(root: Path) -> None:
    cpus = f"0-{len(os.sched_getaffinity(0)) - 1}"
    for name, content in {
        "bus/event_source/devices/software/type": 1,
        "bus/event_source/devices/cpu/type": 4,
        "devices/system/cpu/online": cpus,
        "devices/system/cpu/possible": cpus,
        "fake/replays": _CPUS - 1,
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


def run(bench: Bench) -> None:
    bench.require("g++", "ninja", root=True)
    build = bench.cleanperf.parent
    if not (build / "build.ninja").exists() or os.uname().machine != "x86_64":
        raise Unavailable("needs a build folder on x86-64, for the fake host")
    bench.run("ninja", "-C", build, _FAKE_HOST)
    _describe_machine(bench.scratch / "sys")
    replay: list[Word] = ["env", f"SYSFS_PATH={bench.scratch / 'sys'}", build / _FAKE_HOST]
    replay += ["record", "-o", "replayed.data", "-g", "--unwind", "user", "-m", "256M"]
    replay += ["-e", "cycles", "-c", _PERIOD_NS, bench.program(WORDS / "words.cc", "-O2"), 10]
    bench.run(bench.cleanperf, "record", "-g", "-e", "cpu-clock", "-F", _PROFILE_RATE, *replay)

    replayed = bench.event("-i", "replayed.data", "--sort", "comm")
    micros: Counter[str] = Counter()
    for stack, count in bench.folded("--inline").items():
        if part := next((part for part in _PARTS if part in stack), None):
            micros[part] += count
    scale = 1e6 / _PROFILE_RATE / replayed["samples"]
    for part, title in _PARTS.items():
        bench.figure(f"A sample: {title}", micros[part] * scale, " µs")
    unshared = sum(micros[part] for part in _UNSHARED) * scale
    detail = f"{replayed['samples']:,} samples, {replayed['quality']['lost']:,} lost"
    bench.figure("A sample: all that is not shared", unshared, " µs", detail=detail, at_most=1)
