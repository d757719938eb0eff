"""Python and Java: whole stacks, true shares and the cost, beside py-spy and Flight Recorder."""
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE

from bench.harness import Bench, Word, median_with_interval, parse_folded
from bench.processes import running
from workloads import ROOT

Stacks = Mapping[tuple[str, ...], int]

_PROGRAMS = ROOT / "tests" / "programs"
_PYTHON = "/usr/bin/python3"

_PY_SPY = "py-spy record -r 1000 -f raw -o spy.txt".split()
_PAIRS, _STEPS = 600, 10
# A heap that grows makes the steps too uneven to resolve a tenth of a percent.
_FIXED_HEAP = "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"
# As Timed.java: a step of work for each line of input.
_TIMED = """import json, re, sys, time
for _ in sys.stdin:
    began = time.perf_counter()
    for _ in range(20): re.sub("a+", "b", json.dumps([{"a": n} for n in range(999)]))
    print(time.perf_counter() - began, flush=True)"""


def _record(bench: Bench, *command: Word) -> str:
    return bench.run(bench.cleanperf, "record", "-g", "-F", 1000, "--", *command).stdout


def _whole_and_named(bench: Bench, title: str, target: int) -> None:
    """A sample that is both cut and without its runtime's frames counts twice."""
    event = bench.event("--no-children", "--sort", "dso")
    unnamed = sum(row["samples"] for row in event["rows"] if row["dso"].startswith("[JIT]"))
    quality = event["quality"]
    bad = quality["truncated_stacks"] + quality["runtime_frames_missed"] + unnamed
    detail = f"{bad} of {event['samples']:,} are not"
    share = 100 * (1 - bad / event["samples"])
    bench.figure(f"Whole and named: {title}", share, "%", detail=detail, at_least=target)


def _worst_error(stacks: Stacks, output: str, prefix: str = "") -> float:
    """In points, against the CPU time that the program took for each of its parts."""
    truth = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    found = {
        part: sum(count for stack, count in stacks.items() if prefix + part in stack)
        for part in truth
    }
    errors = (
        found[part] / sum(found.values()) - truth[part] / sum(truth.values()) for part in truth
    )
    return 100 * max(abs(float(error)) for error in errors)


def _python_shares(bench: Bench) -> None:
    tree: list[Word] = [_PYTHON, _PROGRAMS / "call_tree.py", 5]
    output, detail = _record(bench, *tree), ""
    _whole_and_named(bench, "Python's call tree", 99)
    error = _worst_error(bench.folded(), output)
    if shutil.which("py-spy"):
        output = bench.run("sh", "-c", '"$@"; true', "sh", *_PY_SPY, "--", *tree).stdout
        stacks = Counter[tuple[str, ...]]()
        for stack, count in parse_folded((bench.scratch / "spy.txt").read_text()).items():
            stacks[tuple(frame.split(" (")[0] for frame in stack)] += count
        detail = f"py-spy {_worst_error(stacks, output):.2f}"
    bench.figure("Python: the worst share is off by", error, " points", detail=detail, at_most=2)
    _record(
        bench,
        _PYTHON,
        "-m",
        "pygments",
        "-f",
        "html",
        max(Path("/usr/lib").glob("python3*/_pydecimal.py")),
    )
    _whole_and_named(bench, "Pygments", 99)


def _flight_recording(bench: Bench, *command: Word) -> tuple[Stacks, str]:
    flag = "-XX:StartFlightRecording=filename=java.jfr,settings=profile"
    output = bench.run("java", flag, *command).stdout
    flags = "--json --stack-depth 99 --events jdk.ExecutionSample,jdk.NativeMethodSample".split()
    events = json.loads(bench.run("jfr", "print", *flags, "java.jfr").stdout)["recording"]["events"]
    traces = (event["values"]["stackTrace"]["frames"] for event in events)
    return Counter(tuple(frame["method"]["name"] for frame in trace) for trace in traces), output


def _java_shares(bench: Bench) -> None:
    tree: list[Word] = ["example.CallTree", 5]
    _record(bench, "javac", "-d", ".", _PROGRAMS / "CallTree.java", ROOT / "bench" / "Timed.java")
    _whole_and_named(bench, "javac", 98)
    output = _record(bench, "java", *tree)
    _whole_and_named(bench, "Java's call tree", 98)
    error = _worst_error(bench.folded(), output, "example.CallTree.")
    detail = f"Flight Recorder {_worst_error(*_flight_recording(bench, *tree)):.2f}"
    bench.figure("Java: the worst share is off by", error, " points", detail=detail, at_most=2)


@contextlib.contextmanager
def _stepping(bench: Bench, *command: str) -> Iterator[tuple[int, Callable[[], float]]]:
    """Yields the program's pid, and a function that has it time one step."""
    with subprocess.Popen(command, cwd=bench.scratch, stdin=PIPE, stdout=PIPE, text=True) as work:

        def step() -> float:
            assert work.stdin and work.stdout
            print(file=work.stdin, flush=True)
            return float(work.stdout.readline())

        for _ in range(200):
            step()
        yield work.pid, step


def _step_ratios(bench: Bench, recorder: list[Word], step: Callable[[], float]) -> list[float]:
    """Sampling is on for every other 50 ms or so, so that both meet the same machine."""
    words = [*map(str, recorder), "-q", "-F", "1000", "--control", "fd:0,1", "-o", "steps.data"]
    with subprocess.Popen(
        words, cwd=bench.scratch, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    ) as tool:

        def step_after(order: bytes) -> float:
            assert tool.stdin and tool.stdout
            os.write(tool.stdin.fileno(), order)
            tool.stdout.readline()
            return sum(step() for _ in range(_STEPS))

        ratios = [step_after(b"enable\n") / step_after(b"disable\n") for _ in range(_PAIRS)]
        tool.terminate()
    return ratios


def _slowdown(bench: Bench, title: str, *command: str) -> None:
    with _stepping(bench, *command) as (pid, step):
        ours = _step_ratios(bench, [bench.cleanperf, "record", "-g", "-p", pid], step)
        bare = _step_ratios(bench, ["perf", "record", "-N", "-B", "-p", pid], step)
    median, low, high = (100 * (ratio - 1) for ratio in median_with_interval(ours))
    detail = f"{low:.1f} to {high:.1f}; perf without stacks {statistics.median(bare) - 1:.1%}"
    bench.figure(f"Slowdown at 1 kHz: {title}", median, "%", detail=detail, at_most=2)


def _slowdown_under_py_spy(bench: Bench) -> None:
    with _stepping(bench, _PYTHON, "-c", _TIMED) as (pid, step):
        alone = statistics.median(step() for _ in range(20))
        with running(bench, f"exec {' '.join(_PY_SPY)} --native -p {pid}"):
            time.sleep(1)
            spied = statistics.median(step() for _ in range(20))
    bench.figure("Slowdown at 1 kHz: py-spy --native", 100 * (spied / alone - 1), "%")


def run(bench: Bench) -> None:
    bench.require("perf", root=True)
    _python_shares(bench)
    _slowdown(bench, "Python", _PYTHON, "-c", _TIMED)
    if shutil.which("py-spy"):
        _slowdown_under_py_spy(bench)
    bench.require("javac", "jfr")
    _java_shares(bench)
    _slowdown(bench, "Java", "java", *_FIXED_HEAP, "Timed")
