"""Read counters in a report, and their ties to code."""
import pytest

from synthetic import FAILED, LATE, SECOND, Recording, counts

pytestmark = pytest.mark.alone


@pytest.fixture
def series():
    """Four seconds on two CPUs, at 100, 700, 100 and 100 bytes a second in all."""
    recording = Recording()
    recording.counter("traffic", "B", 10)
    for second, values in enumerate([(0, 0), (5, 5), (60, 10), (5, 0), (5, 10)]):
        now = (second + 1) * SECOND
        flags = {3: FAILED, 4: LATE}.get(second, 0)
        recording.read(now, SECOND * bool(second), values[0], cpu=0)
        recording.read(now, SECOND * [0, 1, 1, 0, 2][second], values[1], cpu=1, flags=flags)
        if second:
            recording.sample("main;stream" if second == 2 else "main;think", 3, time=now - 9)
            recording.sample("main;think", time=now - 5, cpu=1)
    return recording.write()


def test_one_total_per_counter(cleanperf, series):
    (counter,) = cleanperf.report(*series)["counters"]
    expected = dict(total=1000, reads=10, mean_rate=250, peak_rate=700, late=1, failed=1, unit="B")
    assert expected.items() <= counter.items()
    text = cleanperf("report", *series).stdout
    assert "# Counter traffic: total 1000 B, mean 250 B/s, peak 700 B/s ▂█▂▂\n" in text
    assert "of counter reads late" in text and "of traffic reads failed" in text


@pytest.mark.parametrize("flags, total", [(["--cpu", 1], 250), (["--time", "2.5,4"], 750)])
def test_time_and_cpu_apply_to_counters(cleanperf, series, flags, total):
    assert cleanperf.report(*series, *flags)["counters"][0]["total"] == total


@pytest.mark.parametrize(
    "test, expected",
    [
        ("traffic > 100", {"stream": 3, "think": 1}),
        ("Traffic>p75", {"stream": 3, "think": 1}),
        ("traffic <= 0.1k", {"think": 12}),
        ("traffic > 700", {}),
    ],
)
def test_where_keeps_whole_intervals(cleanperf, series, test, expected):
    assert counts(cleanperf.report(*series, "--where", test), "symbol") == expected


def test_where_lists_the_counters(cleanperf, series):
    assert "choose from traffic" in cleanperf("report", "--where", "trafic > 1", status=1).stderr
    assert "COUNTER > VALUE" in cleanperf("report", "--where", "traffic", status=2).stderr


def test_a_counter_is_shared_out_by_period(cleanperf, series):
    report = cleanperf.report(*series, "--counter", "traffic")
    assert counts(report, "symbol", field="counter_estimate") == {"stream": 525, "think": 475}
    assert report["events"][0]["rows"][0]["symbol"] == "stream"
    assert "Estimate" in cleanperf("report", *series, "--counter", "traffic").stdout


def test_where_finds_the_function_that_faults(cleanperf, program):
    cleanperf("record", "-g", "--read", "page-faults", "--", program("phases"))
    rows = cleanperf.report("--where", "page-faults > p75", "--sort", "symbol")["events"][0]["rows"]
    assert next(row["symbol"] for row in rows if row["symbol"] in ("fault", "compute")) == "fault"


@pytest.mark.parametrize("unit, rate", [("ns", "0.25 CPUs"), ("bytes", "250 MB/s")])
def test_rates_have_their_usual_units(cleanperf, unit, rate):
    recording = Recording()
    recording.counter("busy", unit)
    recording.read(2 * SECOND, SECOND, 250_000_000)
    assert f"mean {rate}, peak {rate}" in cleanperf("report", *recording.write()).stdout
