"""How often `compare` and `diff` are wrong, on a quiet machine, a busy one and under the flood.

CLEANPERF_COMPARISONS sets the number of comparisons of identical commands.
"""
import contextlib
import json
import math
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import workloads
from bench.harness import Bench, Word

_COMPARISONS = int(os.environ.get("CLEANPERF_COMPARISONS", 100))
_CHANGED_COMPARISONS = 10
_SECONDS = 10
_SECONDS_IF_IDENTICAL = 2
_WIDTHS = 3
_USUAL, _COPY, _SLOWER = "./spin 33", "./copy 33", "./spin 34"


@dataclass
class _Machine:
    bench: Bench
    name: str
    wrapper: list[Word]

    def cleanperf(self, *arguments: Word) -> str:
        return self.bench.run(*self.wrapper, self.bench.cleanperf, *arguments).stdout

    def compare(self, *arguments: Word) -> list[dict[str, Any]]:
        return list(json.loads(self.cleanperf("compare", "--json", *arguments))["events"])

    def diff(self, *measuring: Word) -> str:
        for name, command in ("before", _USUAL), ("after", _COPY):
            (self.bench.scratch / name).unlink(missing_ok=True)
            self.cleanperf(*measuring, "-o", name, *command.split())
        return self.bench.run(self.bench.cleanperf, "diff", "--json", "before", "after").stdout


@contextlib.contextmanager
def _competitors(bench: Bench, count: int) -> Iterator[None]:
    busy = [subprocess.Popen([bench.program("spin"), str(10**8)]) for _ in range(count)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def _false_alarms(machine: _Machine) -> None:
    def by_compare(*flags: Word) -> bool:
        rows = machine.compare("--max-time", _SECONDS_IF_IDENTICAL, *flags, _USUAL, _COPY)
        return any(row["significant"] for row in rows)

    def by_counts() -> bool:
        lines = machine.diff("stat", "--json", "-r", 5).splitlines()
        return any(json.loads(line)["significant"] for line in lines)

    def by_recordings() -> bool:
        (event,) = json.loads(machine.diff("record"))["events"]
        return any(row["significant"] for row in [event["total"], *event["rows"]])

    ways: dict[str, Callable[[], bool]] = {
        "compare": by_compare,
        "compare --together": lambda: by_compare("--together"),
        "diff of counts": by_counts,
        "diff of recordings": by_recordings,
    }
    for name, is_flagged in ways.items():
        percent = 100 * sum(is_flagged() for _ in range(_COMPARISONS)) / _COMPARISONS
        title = f"{machine.name}: copies flagged by {name}"
        machine.bench.figure(title, percent, "%", detail=f"of {_COMPARISONS}", at_most=5)


def _small_change(machine: _Machine, way: str, *flags: Word) -> list[float]:
    """Returns the margins."""
    clocks = [
        machine.compare("--max-time", _SECONDS, *flags, _USUAL, _SLOWER)[0]
        for _ in range(_CHANGED_COMPARISONS)
    ]
    signs = [row["change_percent"] > 0 for row in clocks if row["significant"]]
    machine.bench.figure(
        f"{machine.name}: 3% found {way}",
        sum(signs),
        f" of {len(clocks)}",
        detail=f"wrong sign in {len(signs) - sum(signs)}",
        at_least=9 if flags else None,
    )
    return [row["margin_percent"] for row in clocks]


def _hyperfines_margin(machine: _Machine) -> float:
    """The 95% interval of its ratio of means, from the runs that fit in the same time."""

    def results(runs: int) -> list[dict[str, Any]]:
        flags: list[Word] = ["-N", "-r", runs, "--export-json", "peer.json", _USUAL, _SLOWER]
        machine.bench.run(*machine.wrapper, "hyperfine", *flags)
        return list(json.loads((machine.bench.scratch / "peer.json").read_text())["results"])

    runs = int(_SECONDS / sum(side["mean"] for side in results(3)))
    errors = [side["stddev"] / side["mean"] / math.sqrt(runs) for side in results(runs)]
    return 100 * 1.96 * math.hypot(*errors)


def run(bench: Bench) -> None:
    bench.require("hyperfine", root=True)
    for name in "spin", "copy":
        shutil.copy(bench.program("spin"), bench.scratch / name)
    for name, competitors in ("quiet", 0), ("busy", 2), ("flood", 0):
        machine = _Machine(bench, name, [workloads.UNDER_INTERRUPTS] if name == "flood" else [])
        with _competitors(bench, competitors):
            _false_alarms(machine)
            margins = {
                "in turn": _small_change(machine, "in turn"),
                "together": _small_change(machine, "together", "--together"),
            }
    theirs = statistics.median(_hyperfines_margin(machine) for _ in range(_WIDTHS))
    for way, found in margins.items():
        ours = statistics.median(found)
        detail = f"+-{ours:.2g}%; hyperfine +-{theirs:.2g}%"
        bench.figure(f"flood: interval {way}", ours / theirs, "x", detail=detail, at_most=0.2)
