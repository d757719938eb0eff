"""What recording costs: starting up, the workload's slowdown, CPU time, and the file's size."""
import statistics

from bench.harness import Bench, Word, median_with_interval

_WALKS = 400_000
_ROUNDS = 41


def _start_up(bench: Bench) -> None:
    ours, theirs = bench.measure_both("record", "--", "true")
    bench.compare("record -- true", ours, theirs, at_least=15)


def _slowdown(bench: Bench, work: list[Word]) -> None:
    recorders: list[list[Word]] = [
        [],
        [bench.cleanperf, "record", "-g", "--"],
        ["perf", "record", "-N", "--call-graph", "dwarf", "--"],
    ]
    # Taking turns spreads the machine's drift over all three.
    rounds = [[bench.own_time(way, work) for way in recorders] for _ in range(_ROUNDS)]
    ratio, low, high = median_with_interval([ours / theirs for _, ours, theirs in rounds])
    ours, theirs = (statistics.median(turn[way] / turn[0] for turn in rounds) for way in (1, 2))
    detail = f"{low:.2f} to {high:.2f}; {ours - 1:+.1%}; perf {theirs - 1:+.1%}"
    title = "a workload's time under -g, over perf's"
    bench.figure(title, ratio, "x", detail=detail, at_most=1)


def _size(bench: Bench, work: list[Word]) -> None:
    bench.run("perf", "record", "-N", "--call-graph", "dwarf", "-o", "theirs", "--", *work)
    theirs = (bench.scratch / "theirs").stat().st_size
    for flags, target in (["-g"], 20), (["-g", "-z"], 100):
        bench.run(bench.cleanperf, "record", *flags, "-o", "ours", "--", *work)
        ours = (bench.scratch / "ours").stat().st_size
        detail = f"{ours / 1e6:.2f} MB; perf {theirs / 1e6:.0f} MB"
        title = f"the file of record {' '.join(flags)}"
        bench.figure(title, theirs / ours, "x smaller", detail=detail, at_least=target)


def _added_cpu(bench: Bench, work: list[Word]) -> None:
    def total(tool: Word, *flags: Word) -> float:
        recording = bench.measure(tool, "record", *flags, "--", *work, runs=1)
        return recording.cpu + bench.measure(tool, "script", runs=1).cpu

    rounds = [
        (
            bench.measure(*work, runs=1).cpu,
            total(bench.cleanperf, "-g"),
            total("perf", "-N", "--call-graph", "dwarf"),
        )
        for _ in range(3)
    ]
    alone, ours, theirs = (statistics.median(times) for times in zip(*rounds))
    detail = f"+{ours - alone:.2f} s CPU; perf +{theirs - alone:.2f} s"
    share = (ours - alone) / (theirs - alone)
    bench.figure(
        "CPU added by record -g and script, over perf's", share, "x", detail=detail, at_most=0.333
    )


def run(bench: Bench) -> None:
    bench.require("perf")
    work: list[Word] = [bench.program("calltree", "-O1", "-g", "-fomit-frame-pointer"), 0, _WALKS]
    _start_up(bench)
    _size(bench, work)
    _slowdown(bench, work)
    _added_cpu(bench, work)
