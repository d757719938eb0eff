"""Flame graphs beside `perf script` and a folding script, and a page of a million samples."""
import json
import statistics
import sys
import time
from pathlib import Path

from bench.harness import Bench, Unavailable, Word
from workloads import ROOT, chromium

_MILLION_SAMPLE_SECONDS = 41
_CLICKS = ["#rows tr", "[value=calls]", "[value=inverted]", "[value=graph]", "button.lane-name"]
_CLICKS += ["#whole", "#contexts button:last-child", "th [value=total]"]
_TIMED_CLICK = """const [selector, done] = arguments, began = performance.now();
document.querySelector(selector).click();
requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));"""
_PERFS_SCRIPT = Path("/usr/lib/perf-core/scripts/python/stackcollapse.py")


def _flame_graphs(bench: Bench, seconds: int, size: str) -> None:
    recording = bench.calltree_recording(seconds)
    pipeline = 'perf script -i "$0" | "$1" "$2"'
    theirs = bench.measure("sh", "-c", pipeline, recording, sys.executable, ROOT / "bench/fold.py")
    # The peer finds no inlined frames in these stacks, and draws nothing.
    for flags in (["svg"], ["svg", "--no-inline"], ["folded"], ["folded", "--no-inline"]):
        ours = bench.measure(bench.cleanperf, "export", "-i", recording, "--format", *flags)
        title = f"{size} samples to {' '.join(flags)}"
        bench.compare(title, ours, theirs, peer="script and fold.py", at_least=40)


def _beside_perfs_own_script(bench: Bench) -> None:
    if not _PERFS_SCRIPT.exists():
        raise Unavailable(f"needs {_PERFS_SCRIPT}")
    recording = bench.calltree_recording()
    theirs = bench.measure("perf", "script", "-i", recording, "-s", _PERFS_SCRIPT)
    ours = bench.measure(bench.cleanperf, "export", "-i", recording, "--format", "svg")
    title = "250,000 samples to svg, beside perf's folding script"
    bench.compare(title, ours, theirs, peer=_PERFS_SCRIPT.name, at_least=20)


def _drawing_seconds(page: Path) -> tuple[float, dict[str, float]]:
    """The medians for opening the page, and for each click."""
    openings = []
    clicks: dict[str, list[float]] = {selector: [] for selector in _CLICKS}
    with chromium.started() as browser:
        for _ in range(5):
            browser.get("about:blank")
            began = time.perf_counter()
            chromium.open_page(browser, page)
            openings.append(time.perf_counter() - began)
            for selector, times in clicks.items():
                times.append(browser.execute_async_script(_TIMED_CLICK, selector) / 1000)
    return statistics.median(openings), {name: statistics.median(clicks[name]) for name in clicks}


def _large_page(bench: Bench) -> None:
    recording = bench.calltree_recording(_MILLION_SAMPLE_SECONDS)
    flat: list[Word] = ["--json", "--no-children", "--sort", "comm"]
    report = json.loads(bench.run(bench.cleanperf, "report", "-i", recording, *flat).stdout)
    detail = f"{report['events'][0]['samples']:,} samples"
    page = bench.scratch / "page.html"
    cost = bench.measure(bench.cleanperf, "export", "-i", recording, "-o", page)
    bench.figure("Page, writing", cost.wall, " s", detail=detail)
    bench.figure("Page, size", page.stat().st_size / 1e6, " MB", detail=detail, at_most=10)
    bench.require("chromium", "chromedriver")
    opening, clicks = _drawing_seconds(page)
    bench.figure("Page, from opening to drawn in Chromium", opening, " s", detail=detail, at_most=1)
    slowest = max(clicks, key=lambda name: clicks[name])
    title = "Page, the slowest answer to a click"
    bench.figure(title, clicks[slowest], " s", detail=slowest, at_most=0.1)


def run(bench: Bench) -> None:
    _flame_graphs(bench, 10, "250,000")
    _flame_graphs(bench, _MILLION_SAMPLE_SECONDS, "A million")
    _large_page(bench)
    _beside_perfs_own_script(bench)
