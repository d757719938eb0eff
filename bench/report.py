"""Reports of the call-tree recording, beside perf, samply and the floor."""
import json
import shutil

from bench import derived
from bench.harness import Bench, Word


def _beside_perf(bench: Bench, title: str, target: int, *flags: Word, smaller: int = 0) -> None:
    # perf shows every row, so we are asked to as well.
    ours = bench.measure(bench.cleanperf, "report", "--stdio", "--percent-limit", 0, *flags)
    theirs = bench.measure("perf", "report", "--stdio", *flags)
    bench.compare(title, ours, theirs, at_least=target)
    if smaller:
        bench.compare(f"{title}, memory", ours, theirs, metric="memory", at_least=smaller)


def _classifying_share(bench: Bench, *report: Word) -> float:
    """The percentage of a report's own samples that tell contexts apart."""
    bench.run(bench.cleanperf, "record", "-g", "-F", 20000, "-o", "own.data", "--", *report)
    own = bench.run(bench.cleanperf, "report", "-i", "own.data", "--json", "--sort", "symbol")
    (event,) = json.loads(own.stdout)["events"]
    periods = {row["symbol"]: int(row["children_period"]) for row in event["rows"]}
    spent = periods["classify_new_entries"] + periods.get("context_marker_of", 0)
    return 100 * spent / int(event["period"])


def run(bench: Bench) -> None:
    recording = bench.calltree_recording()
    flat: list[Word] = ["--no-children", "-g", "none"]
    children: list[Word] = ["-i", recording, "--children", "-g", "none"]
    report: list[Word] = [bench.cleanperf, "report", "--stdio"]

    _beside_perf(bench, "Flat report", 3, "-i", recording, *flat)
    _beside_perf(bench, "--children -g none", 20, *children)
    _beside_perf(bench, "Default tree", 20, "-i", recording, "-g", "graph,0.5", smaller=10)
    ours = bench.measure(*report, *children)
    bench.compare("--children, to the floor", ours, bench.floor(recording), peer="floor", within=5)
    if shutil.which("samply"):
        samply = bench.measure("samply", "import", recording, "--save-only", "-o", "samply.json")
        bench.compare("--children, to samply", ours, samply, peer="samply", at_least=1)
    share = _classifying_share(bench, *report, *children)
    bench.figure("Classifying contexts, share of that report", share, "%", at_most=10)

    reads = derived.with_reads(recording, bench.scratch / "reads.data", cpus=64, rounds=1000)
    with_reads = bench.measure(*report, "-i", reads, *flat)
    without = bench.measure(*report, "-i", recording, *flat)
    bench.compare("64 CPUs with 1,000 reads each", with_reads, without, peer="without", within=2)
    branches = derived.with_branches(recording, bench.scratch / "branches.data")
    _beside_perf(bench, "report -b", 5, "-i", branches, "-b")
