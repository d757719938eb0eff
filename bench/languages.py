"""Python and Java: whole stacks, true shares and the cost, beside py-spy and Flight Recorder."""
import json
import shutil
from collections import Counter
from collections.abc import Mapping

from bench.harness import Bench, Word, median_with_interval, parse_folded
from workloads import ROOT

Stacks = Mapping[tuple[str, ...], int]

_PROGRAMS = ROOT / "tests" / "programs"
_PYTHON = "/usr/bin/python3"
_LIBRARY = "/usr/lib/python3/dist-packages/pygments"
_ROUNDS = 21
_TIMED = """import json, re, time
def step(i): return re.sub("a+", "b", json.dumps([{"a": n} for n in range(i % 999)]))
time.sleep(0.3); began = time.perf_counter()
for i in range(2500): step(i)
print("took", time.perf_counter() - began)"""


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
    return 100 * float(max(map(abs, errors)))


def _py_spy(*flags: Word) -> list[Word]:
    return ["py-spy", "record", "-r", 1000, "-f", "raw", "-o", "spy.txt", *flags, "--"]


def _python_shares(bench: Bench) -> None:
    tree: list[Word] = [_PYTHON, _PROGRAMS / "call_tree.py", 5]
    output, detail = _record(bench, *tree), ""
    _whole_and_named(bench, "Python's call tree", 99)
    error = _worst_error(bench.folded(), output)
    if shutil.which("py-spy"):
        output = bench.run("sh", "-c", '"$@"; true', "sh", *_py_spy(), *tree).stdout
        stacks = Counter[tuple[str, ...]]()
        for stack, count in parse_folded((bench.scratch / "spy.txt").read_text()).items():
            stacks[tuple(frame.split(" (")[0] for frame in stack)] += count
        detail = f"py-spy {_worst_error(stacks, output):.2f}"
    bench.figure("Python: the worst share is off by", error, " points", detail=detail, at_most=2)
    _record(bench, "env", "PYTHONPYCACHEPREFIX=cache", _PYTHON, "-m", "pydoc", "-w", _LIBRARY)
    _whole_and_named(bench, "pydoc on Pygments", 99)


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


def _slowdown(bench: Bench, title: str, recorder: list[Word], *work: Word, target: int = 0) -> None:
    """The work times itself, once it has started up."""

    def seconds(*wrapper: Word) -> float:
        output = bench.run("sh", "-c", '"$@"; true', "sh", *wrapper, *work).stdout
        return float(output.split("took ")[1].split()[0])

    ratios = [100 * (seconds(*recorder) / seconds() - 1) for _ in range(_ROUNDS if target else 9)]
    median, low, high = median_with_interval(ratios)
    detail = f"{low:.1f} to {high:.1f}"
    bench.figure(f"Slowdown at 1 kHz: {title}", median, "%", detail=detail, at_most=target or None)


def run(bench: Bench) -> None:
    bench.require(root=True)
    recorder: list[Word] = [bench.cleanperf, "record", "-g", "-F", 1000, "--"]
    _python_shares(bench)
    _slowdown(bench, "Python", recorder, _PYTHON, "-c", _TIMED, target=2)
    if shutil.which("py-spy"):
        _slowdown(bench, "Python, py-spy --native", _py_spy("--native"), _PYTHON, "-c", _TIMED)
    bench.require("javac", "jfr")
    _java_shares(bench)
    _slowdown(bench, "Java", recorder, "java", "Timed", target=2)
