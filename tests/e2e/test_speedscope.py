"""speedscope on the text formats."""
import itertools
import re
from pathlib import Path

import pytest

from support import needs, wait_until
from workloads import ROOT, chromium

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = needs("chromium", "chromedriver")

SPEEDSCOPE = ROOT / "tests/node_modules/speedscope/dist/release/index.html"
TABLE_CELLS = """return [...document.querySelectorAll("tr")].map((row) => (
    [...row.cells].map((cell) => cell.textContent)))"""


@pytest.fixture(scope="module")
def browser():
    with chromium.started() as driver:
        yield driver


@pytest.fixture
def speedscope(browser):
    """Gives the total and self columns of speedscope's table, by name, in samples or ms."""
    if not SPEEDSCOPE.exists():
        pytest.skip("needs speedscope, which scripts/test installs")

    def number_of(cell):
        digits, unit = re.match(r"([\d,.]+)(\S*)", cell).groups()
        return float(digits.replace(",", "")) * {"s": 1000, "µs": 0.001}.get(unit, 1)

    def table():
        webdriver.ActionChains(browser).send_keys("3").perform()
        rows = (row for row in browser.execute_script(TABLE_CELLS) if "%" in row[0])
        return {name: [number_of(cell) for cell in cells] for *cells, name in rows}

    def load(text):
        browser.get(SPEEDSCOPE.as_uri())
        Path("stacks.txt").write_text(text)
        (chooser,) = wait_until(lambda: browser.find_elements("css selector", "[type=file]"))
        chooser.send_keys(str(Path("stacks.txt").resolve()))
        return wait_until(table)

    return load


@pytest.mark.parametrize("command", [("export", "--format", "folded"), ("script",)])
def test_speedscope_agrees_with_report(cleanperf, speedscope, program, command):
    cleanperf("record", "-g", "-e", "cpu-clock", program("wordcount"), 1)
    flags = ("--no-inline", "--comms", "wordcount")
    # speedscope weighs a sample by the time to its neighbours, which on a busy machine holds waits
    # for a CPU. A millisecond apart, each weighs 1 ms, and those at the two ends half of that.
    times = (f" {step / 1000:.6f}: " for step in itertools.count(1))
    text = re.sub(r" \d+\.\d{6}: ", lambda _: next(times), cleanperf(*command, *flags).stdout)
    table = speedscope(text)

    (event,) = cleanperf.report("--sort", "symbol", *flags)["events"]
    for row in sorted(event["rows"], key=lambda row: -row["samples"])[:2]:
        total = row["children_period"] / event["period"] * event["samples"]
        assert table[row["symbol"]] == pytest.approx([total, row["samples"]], abs=1.1, rel=0.01)
