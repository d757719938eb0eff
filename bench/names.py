"""Naming addresses, with inlined frames: of a parallel compile, and of a large C++ program."""
from pathlib import Path

from bench.harness import Bench, Unavailable, Word
from workloads import ROOT

_UNIT = """
#include <map>
#include <regex>
#include <string>
bool matches(std::map<std::string, std::string> &table) {
    return std::regex_match(table["text"], std::regex(table["pattern"]));
}
"""


def _compile(bench: Bench) -> None:
    bench.require("perf", "g++", "make")
    for number in range(2):
        (bench.scratch / f"unit{number}.cc").write_text(_UNIT)
    compile_all: list[Word] = ["make", "-B", "-j2", "CXX=g++", "CXXFLAGS=-O2", "unit0.o", "unit1.o"]
    # perf's report takes about 20 ms a sample, hence the low rate.
    sampling: list[Word] = ["-e", "cpu-clock", "-F", 300]
    stacks: list[Word] = ["--call-graph", "dwarf"]
    bench.run("perf", "record", "-o", "perf.data", *sampling, *stacks, "--", *compile_all)
    bench.run(bench.cleanperf, "record", "-o", "own.data", *sampling, "-g", "--", *compile_all)

    report: list[Word] = ["report", "--stdio", "--inline", "--percent-limit", 0, "-i"]
    theirs = bench.measure("perf", *report, "perf.data", runs=1)
    ours = bench.measure(bench.cleanperf, *report, "perf.data")
    bench.compare("A compile with inlines, perf's DWARF file", ours, theirs, at_least=30)
    ours = bench.measure(bench.cleanperf, *report, "own.data")
    bench.compare("A compile with inlines, each its own file", ours, theirs, at_least=30)


def _debug_file_of_jvm(bench: Bench) -> Path:
    listed = bench.run(bench.cleanperf, "buildid-list", "-i", "jvm.data").stdout.splitlines()
    build_id = next(line.split()[0] for line in listed if line.endswith("/libjvm.so"))
    path = Path("/usr/lib/debug/.build-id", build_id[:2], build_id[2:] + ".debug")
    if not path.exists():
        raise Unavailable("needs the JVM's debug information, such as openjdk-17-dbg")
    return path


def _large_program(bench: Bench) -> None:
    """HotSpot's optimising compiler at work, whose DWARF is in Debian's main archive."""
    bench.require("javac")
    compiling: list[Word] = ["javac", "-J-Xcomp", "-d", ".", ROOT / "bench" / "Timed.java"]
    sampling: list[Word] = ["-e", "cpu-clock:u", "-F", 1000, "-g", "-N"]
    bench.run("perf", "record", "-o", "jvm.data", *sampling, "--", *compiling)
    size = _debug_file_of_jvm(bench).stat().st_size
    bench.figure("libjvm.so: its debug information, compressed", size / 1e6, " MB")
    report: list[Word] = ["report", "-i", "jvm.data", "--stdio", "-g", "none"]
    for flag in "--no-inline", "--inline":
        ours, theirs = bench.measure_both(*report, flag)
        bench.compare(f"libjvm.so: report {flag}", ours, theirs)
        bench.compare(f"libjvm.so: report {flag}, memory", ours, theirs, metric="memory")
    # A time without the frames is no peer's.
    tools: list[Word] = [bench.cleanperf, "perf"]
    found = [bench.run(tool, *report, "--inline").stdout.count("(inlined)") for tool in tools]
    bench.figure("libjvm.so: rows of inlined functions", found[0], detail=f"perf {found[1]}")


def run(bench: Bench) -> None:
    _compile(bench)
    _large_program(bench)
