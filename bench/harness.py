"""Measures commands and prints each result beside its peer and its target."""
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import workloads

Word = str | int | Path
Metric = Literal["wall", "cpu", "memory"]

_MOST_RUNS = 15
_SECONDS_PER_MEASUREMENT = 3.0


class Unavailable(Exception):
    """The machine lacks something that a topic needs; the rest of the topic is skipped."""


@dataclass(frozen=True)
class Cost:
    """Medians over the runs of a command and the children that it waited for."""

    wall: float  # Seconds.
    cpu: float  # Seconds, user and system.
    memory: float  # Peak resident bytes of the largest process, mapped files included.

    def describe(self, metric: Metric) -> str:
        if metric == "memory":
            return f"{self.memory / 1e6:.0f} MB"
        return f"{getattr(self, metric):.3g} s" + (" CPU" if metric == "cpu" else "")


def parse_folded(text: str) -> dict[tuple[str, ...], int]:
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return {tuple(stack.split(";")): int(count) for stack, count in lines}


def median_with_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The median, and the values that enclose it with 95% confidence in any distribution."""
    ordered, rank = sorted(values), int(len(values) / 2 - 0.98 * len(values) ** 0.5)
    return statistics.median(ordered), ordered[rank - 1], ordered[-rank]


def _measure_once(command: Sequence[Word], folder: Path, output: Path) -> Cost:
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        # A direct child would inherit this interpreter's peak memory; GNU time's is tiny.
        words = ["time", "-f", "%M", "-o", peak.name, *map(str, command)]
        with open(output, "wb") as sink:
            began = time.perf_counter()
            child = subprocess.Popen(
                words, cwd=folder, stdin=subprocess.DEVNULL, stdout=sink, stderr=errors
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - began
        if child.returncode != 0:
            errors.seek(0)
            raise subprocess.CalledProcessError(child.returncode, words[5:], stderr=errors.read())
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024)


class Bench:
    """What a topic works with. Commands run in `scratch`, which is emptied after the topic."""

    def __init__(self, cleanperf: Path, cache: Path, scratch: Path) -> None:
        self.cleanperf = cleanperf
        self.cache = cache  # Outlives the run: compiled programs and shared recordings.
        self.scratch = scratch

    def require(self, *tools: str, root: bool = False) -> None:
        if root and os.geteuid() != 0:
            raise Unavailable("needs root")
        for tool in tools:
            if not shutil.which(tool):
                raise Unavailable(f"needs {tool}")

    def program(self, name: str | Path, *flags: str) -> Path:
        """Compiles a workload or a test program; see workloads.build."""
        return workloads.build(name, flags, self.cache)

    def run(self, *command: Word) -> subprocess.CompletedProcess[str]:
        """Runs a command unmeasured, for its output or its files."""
        return subprocess.run(
            [str(word) for word in command],
            cwd=self.scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=True,
        )

    def event(self, *flags: Word) -> dict[str, Any]:
        """The first event of `report --json`."""
        report = self.run(self.cleanperf, "report", "--json", *flags).stdout
        return dict(json.loads(report)["events"][0])

    def folded(self, *flags: Word) -> dict[tuple[str, ...], int]:
        return parse_folded(self.run(self.cleanperf, "export", "--format", "folded", *flags).stdout)

    def own_time(self, recorder: Sequence[Word], work: Sequence[Word]) -> float:
        """The wall time of a workload alone, without its recorder's start and end."""
        timed = "LC_ALL=C; TIMEFORMAT='took %R'; time \"$@\""
        errors = self.run(*recorder, "bash", "-c", timed, "bash", *work).stderr
        return float(errors.split("took ")[1].split()[0])

    def measure(self, *command: Word, runs: int = 0, output: Path = Path(os.devnull)) -> Cost:
        """Runs a command `runs` times; by default as often as fits in a few seconds."""
        costs = [_measure_once(command, self.scratch, output)]
        runs = runs or min(_MOST_RUNS, int(_SECONDS_PER_MEASUREMENT / costs[0].wall))
        costs += [_measure_once(command, self.scratch, output) for _ in range(runs - 1)]
        return Cost(
            statistics.median(cost.wall for cost in costs),
            statistics.median(cost.cpu for cost in costs),
            statistics.median(cost.memory for cost in costs),
        )

    def measure_both(self, *arguments: Word, runs: int = 0) -> tuple[Cost, Cost]:
        """cleanperf and then perf, with the same arguments."""
        ours = self.measure(self.cleanperf, *arguments, runs=runs)
        return ours, self.measure("perf", *arguments, runs=runs)

    def perf_recording(self, name: str, *arguments: Word) -> Path:
        """The file that `perf record ARGUMENTS` writes, made once and kept in the cache."""
        self.require("perf")
        recording = self.cache / f"{name}.data"
        if not recording.exists():
            self.run("perf", "record", "-o", "unfinished.data", *arguments)
            shutil.move(self.scratch / "unfinished.data", recording)
        return recording

    def calltree_recording(self, seconds: int = 10) -> Path:
        """perf's recording of the call-tree workload: 25 kHz, frame pointers, 4 MB a second."""
        tree = self.program("calltree", "-O1", "-g", "-fno-omit-frame-pointer")
        arguments: list[Word] = ["-e", "cpu-clock", "-F", 25000, "-g", "--", tree, seconds]
        return self.perf_recording(f"calltree-{seconds}s-{tree.parent.name}", *arguments)

    def floor(self, recording: Path) -> Cost:
        """The least that any reader pays: mapping the file and hashing each stack."""
        return self.measure(self.program(workloads.ROOT / "bench" / "floor.c", "-O2"), recording)

    def compare(
        self,
        title: str,
        ours: Cost,
        theirs: Cost,
        *,
        peer: str = "perf",
        metric: Metric = "wall",
        at_least: float | None = None,
        within: float | None = None,
    ) -> None:
        """Prints how many times better we are, or with `within`, how many times worse."""
        ratio = getattr(theirs, metric) / getattr(ours, metric)
        detail = f"{ours.describe(metric)}; {peer} {theirs.describe(metric)}"
        if within is None:
            better = "x smaller" if metric == "memory" else "x faster"
            self.figure(title, ratio, better, detail=detail, at_least=at_least)
        else:
            self.figure(title, 1 / ratio, "x the cost", detail=detail, at_most=within)

    def figure(
        self,
        title: str,
        value: float,
        unit: str = "",
        *,
        detail: str = "",
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """Prints one result, and whether it meets its target."""
        target = ""
        if at_least is not None:
            target = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
        elif at_most is not None:
            target = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
        number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        print_row(title, number + unit, detail, target)


def print_row(title: str, result: str, detail: str, target: str) -> None:
    """One row of a Markdown table, so that the output can go into the docs as it is."""
    print(f"| {title:<52} | {result:<16} | {detail:<36} | {target:<20} |", flush=True)
