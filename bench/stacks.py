"""How many stacks -g gets whole, and how fast perf's stack copies are read."""
import shutil

from bench.harness import Bench, Word
from workloads import ROOT

WORDS = ROOT / "workloads" / "words"
SECONDS = 3


def whole_stacks(bench: Bench, title: str, target: float | None, *command: Word) -> None:
    bench.run(bench.cleanperf, "record", "-g", "--", *command)
    event = bench.event("--no-inline", "--sort", "comm")
    cut, samples = event["quality"]["truncated_stacks"], event["samples"]
    detail = f"{cut} of {samples:,} cut, {event['quality']['lost']} lost"
    whole = 100 * (1 - cut / samples)
    bench.figure(f"Whole stacks: {title}", whole, "%", detail=detail, at_least=target)


def parallel_compile() -> str:
    source = WORDS / "words.cc"
    return f"for n in 1 2 3 4; do c++ -O2 -g {source} -o words$n & done; wait"


def measure_wholeness(bench: Bench) -> None:
    whole_stacks(bench, "C++ at -O2", 99, bench.program(WORDS / "words.cc", "-O2"), SECONDS)
    whole_stacks(bench, "Debian's python3", 99, "/usr/bin/python3", WORDS / "words.py", SECONDS)
    whole_stacks(bench, "four compiles at once", 95, "sh", "-c", parallel_compile())
    if shutil.which("rustc"):
        whole_stacks(bench, "Rust", 99, bench.program(WORDS / "words.rs", "-O"), SECONDS)
    if shutil.which("node"):
        whole_stacks(bench, "Node", 99, "node", WORDS / "words.js", SECONDS)
    if shutil.which("go"):
        bench.run("go", "build", "-o", "words", WORDS / "words.go")
        whole_stacks(bench, "Go", None, "./words", SECONDS)
    if shutil.which("javac"):
        bench.run("javac", "-d", ".", WORDS / "Words.java")
        whole_stacks(bench, "Java", 98, "java", "Words", SECONDS)


def measure_reading(bench: Bench) -> None:
    tree = bench.program("calltree", "-O1", "-g", "-fomit-frame-pointer")
    arguments: list[Word] = ["-e", "cpu-clock", "--call-graph", "dwarf", "--", tree, 6]
    recording = bench.perf_recording(f"dwarf-{tree.parent.name}", *arguments)
    report: list[Word] = ["report", "-i", recording, "--stdio", "--children", "-g", "none"]
    ours = bench.measure(bench.cleanperf, *report)
    theirs = bench.measure("perf", *report, "--no-inline", runs=3)
    bench.compare("Report on perf's DWARF file, 24,000 samples", ours, theirs, at_least=8)
    bench.require("samply")
    export: list[Word] = ["export", "--format", "firefox", "-i", recording, "-o", "ours.json"]
    ours = bench.measure(bench.cleanperf, *export)
    theirs = bench.measure("samply", "import", recording, "--save-only", "-o", "theirs.json")
    bench.compare("The same file to a Firefox profile", ours, theirs, peer="samply", at_least=1)


def run(bench: Bench) -> None:
    measure_wholeness(bench)
    measure_reading(bench)
