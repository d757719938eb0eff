"""Unwinding in the kernel, beside the stack copy and beside perf's frame pointers."""
import os
import re
import shutil
import time

from bench.harness import Bench, Word, median_with_interval
from bench.processes import BUSY_MACHINE, cpu_seconds, megabytes, running
from bench.stacks import WORDS, parallel_compile

_NO_POINTERS = "-O2", "-fomit-frame-pointer"
_RATE = 4000
_ROUNDS = 21
# What a sample takes of a ring, beside eight bytes for each frame.
_COPY_BYTES, _REPORT_BYTES = 48 * 1024, 80


def _agreement(bench: Bench, title: str, *command: Word) -> None:
    verdict = bench.run(bench.cleanperf, "record", "-g", "--unwind", "both", "--", *command).stderr
    found = re.search(r"had (\d+) of the (\d+)\s+stacks,\s+and\s+(\d+)\s+differ", verdict)
    assert found
    both, total, differing = map(int, found.groups())
    detail = f"{differing} of {both:,}; {both / total:.0%} in the kernel"
    equal = 100 * (1 - differing / both)
    bench.figure(f"Equal stacks: {title}", equal, "%", detail=detail, at_least=99.9)


def _agreements(bench: Bench) -> None:
    _agreement(bench, "C++", bench.program(WORDS / "words.cc", "-O2"), 3)
    _agreement(bench, "python3", "/usr/bin/python3", WORDS / "words.py", 3)
    _agreement(bench, "four compiles at once", "sh", "-c", parallel_compile())
    if shutil.which("rustc"):
        _agreement(bench, "Rust", bench.program(WORDS / "words.rs", "-O"), 3)
    if shutil.which("go"):
        bench.run("go", "build", "-o", "words", WORDS / "words.go")
        _agreement(bench, "Go", "./words", 3)


def _large_stacks(bench: Bench) -> None:
    for title, depth, frame_bytes in ("1,000 frames", 1000, 64), ("a megabyte", 64, 16384):
        work = bench.program("deep_stack", *_NO_POINTERS), depth, frame_bytes, 10
        bench.run(bench.cleanperf, "record", "-g", "--unwind", "kernel", "--", *work)
        event = bench.event("--sort", "comm")
        whole = 100 * (1 - event["quality"]["truncated_stacks"] / event["samples"])
        bench.figure(f"Whole stacks of {title}, in 10 s", whole, "%", at_least=99)


def _steady_cost(bench: Bench, place: str, pid: int) -> float:
    """The recorder's microseconds for each sample, once it has seen the program's code."""
    record = f"exec {bench.cleanperf} record -g -e cpu-clock -F {_RATE} --unwind {place} -p {pid}"
    with running(bench, record) as (recorder,):
        time.sleep(3)
        before = cpu_seconds(recorder), cpu_seconds(pid)
        time.sleep(12)
        return 1e6 * (cpu_seconds(recorder) - before[0]) / (cpu_seconds(pid) - before[1]) / _RATE


def _cost_of_a_sample(bench: Bench) -> None:
    with running(bench, f"exec {bench.program(WORDS / 'words.cc', '-O2')} 99") as (pid,):
        copied, walked = (_steady_cost(bench, place, pid) for place in ("user", "kernel"))
    detail = f"{walked:.2f} µs; with copies {copied:.2f}"
    bench.figure(
        "The recorder's time a sample", copied / walked, "x less", detail=detail, at_least=5
    )
    title = "Cores for 256 CPUs at 4 kHz, estimated from that"
    bench.figure(title, 256 * _RATE * walked / 1e6, at_most=2)

    event, stacks = bench.event("--sort", "comm"), bench.folded("--no-inline")
    frames = 8 * sum(len(stack) * count for stack, count in stacks.items()) / sum(stacks.values())
    share = event["quality"]["unwound_in_kernel"] / event["samples"]
    size = frames + _REPORT_BYTES + (1 - share) * _COPY_BYTES
    detail = f"{size:.0f}; {share:.1%} in the kernel"
    title = "Ring bytes a sample, worked out from its frames"
    bench.figure(title, (frames + _COPY_BYTES) / size, "x fewer", detail=detail, at_least=30)


def _slowdown(bench: Bench) -> None:
    work: list[Word] = [bench.program("calltree", "-O1", "-fno-omit-frame-pointer"), 0, 400_000]
    recorders: list[list[Word]] = [
        [bench.cleanperf, "record", "-g", "--unwind", "kernel", "--"],
        ["perf", "record", "-N", "-B", "--no-bpf-event", "-g", "--"],
    ]
    rounds = [[bench.own_time(way, work) for way in recorders] for _ in range(_ROUNDS)]
    ratio, low, high = median_with_interval([ours / theirs for ours, theirs in rounds])
    title = "A workload's time, over that under perf record -g"
    bench.figure(title, ratio, "x", detail=f"{low:.3f} to {high:.3f}", at_most=1)


def _whole_machine(bench: Bench) -> None:
    record = f"exec {bench.cleanperf} record -ag -F 99"
    with running(bench, record, *BUSY_MACHINE) as (recorder, *_):
        time.sleep(15)
        before = cpu_seconds(recorder)
        time.sleep(20)
        share = 100 * (cpu_seconds(recorder) - before) / 20 / len(os.sched_getaffinity(0))
        peak = megabytes(recorder, "VmHWM")
    bench.figure("-ag at 99 Hz: the recorder's share of the machine", share, "%", at_most=0.5)
    bench.figure("-ag at 99 Hz: its peak, with rings and tables", peak, " MB", at_most=150)


def run(bench: Bench) -> None:
    bench.require("perf", root=True)
    _agreements(bench)
    _large_stacks(bench)
    _cost_of_a_sample(bench)
    _slowdown(bench)
    _whole_machine(bench)
