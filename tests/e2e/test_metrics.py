"""Metrics: the user's own on software events, and the vendors' on the fake host."""
import json
import re
from pathlib import Path

import pytest

import machines
from machines import FakeHost, sysfs


def stat(tool, *flags, **options):
    lines = [
        json.loads(line) for line in tool("stat", "--json", *flags, **options).stderr.splitlines()
    ]
    counts = {line["event"]: float(line["counter-value"]) for line in lines if "event" in line}
    return counts, {line["metric"]: line for line in lines if "metric" in line}


def test_a_formula_over_any_events(cleanperf):
    formula = 'odd = max(2, 1) * (page-faults + 3) / "task-clock" - 1'
    counts, metrics = stat(cleanperf, "-M", formula, "true")
    faults, clock = (value for value in counts.values())
    assert metrics["odd"]["metric-value"] == pytest.approx(2 * (faults + 3) / clock - 1, rel=1e-4)


@pytest.mark.parametrize(
    "save", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")]
)
def test_a_file_as_users_save_it(cleanperf, save):
    text = "# Mine\n_all = page-faults\nMinor = minor-faults / _ALL\nminor.unit = %\n"
    text += "[zen4 none]\nminor = 1\n"
    Path("mine.ini").write_bytes(save(text).encode())
    counts, metrics = stat(cleanperf, "--metric-file", "mine.ini", "true")
    minor, faults = counts.values()
    assert list(metrics) == ["Minor"]
    assert metrics["Minor"]["metric-value"] == pytest.approx(100 * minor / faults)


def test_csv_intervals_and_compare(cleanperf):
    twice = "-M", "twice=2*page-faults/page-faults"
    assert (
        cleanperf("stat", "-x,", *twice, "true").stderr.splitlines()[-1] == ",,,,100.00,2.000,twice"
    )
    assert cleanperf("stat", "-x,", "--metric-only", *twice, "true").stderr == "twice,\n2.000,\n"
    lines = cleanperf(
        "stat", "-x,", "--metric-only", "-I", 100, *twice, "sleep", 0.35
    ).stderr.splitlines()
    assert lines[0] == "time,twice," and lines[1].endswith(",2.000,") and lines[2].endswith(",,")
    row = cleanperf.json("compare", "--json", "-r", 3, *twice, "true", "true")["events"][-2]
    assert (row["before"], row["after"]) == (2, 2)


@pytest.mark.parametrize(
    "metric, words",
    [
        ("a=page-fautls/2", "did you mean 'page-faults'"),
        ("a=(page-faults", "')' is missing"),
        ("a=page-faults 2", "an operator"),
        ("a=a+1", "by itself"),
        ("a=1", "no event"),
        ("branch_mkpi", "did you mean 'branch_mpki'"),
    ],
)
def test_a_bad_formula_stops_before_the_command(cleanperf, metric, words):
    assert words in cleanperf("stat", "-M", metric, "touch", "ran", status=125).stderr
    assert not Path("ran").exists()


def test_a_cpu_without_formulas_says_so(cleanperf):
    assert (
        "no formulas"
        in cleanperf("stat", "--topdown", "true", env=sysfs("core2"), status=125).stderr
    )


# Retiring, bad speculation, front end and back end: the vendor's formulas where, as on the fake
# host, every event counts the same.
OF_EQUAL_COUNTS = {
    "skylake": [25, 100, 25, -50],
    "icelake": [25, 0, -75, 525],
    "alderlake": [25, 125, -75, 25],
    "zen4": [100 / 6, 0, 100 / 6, 100 / 6],
    "neoverse-n2": [100, 400, -100, -280],
}


@pytest.mark.parametrize("machine", OF_EQUAL_COUNTS)
def test_each_level_has_its_figures(machine):
    level = 1 if machine == "neoverse-n2" else 2
    _, metrics = stat(FakeHost(machine), "-a", "--td-level", level, "sleep", 0.4)
    value = {name: metric["metric-value"] for name, metric in metrics.items()}
    assert None not in value.values() and len(value) == 4 + 8 * (level - 1) + (machine == "zen4")
    assert list(value.values())[:4] == pytest.approx(OF_EQUAL_COUNTS[machine], rel=0.1, abs=8)


def test_zen_4_follows_amds_formulas():
    counts, metrics = stat(FakeHost("zen4"), "-a", "-M", "retiring,bad_speculation", "sleep", 0.1)
    slots, retired = 6 * counts["cycles"], counts["cpu/event=0xc1/"]
    wasted = counts["cpu/event=0xaa,umask=0x07/"] - retired
    assert metrics["retiring"]["metric-value"] == pytest.approx(100 * retired / slots)
    assert metrics["bad_speculation"]["metric-value"] == pytest.approx(100 * wasted / slots)


def test_intels_parts_of_slots_stay_in_the_group_that_slots_leads(cleanperf):
    plan = cleanperf.json(
        "stat", "--explain", "--json", "--td-level", 2, "true", env=sysfs("alderlake")
    )
    names = [event["name"] for event in plan["events"]]
    parts = [event for event in plan["events"] if "topdown-" in event["name"]]
    assert len(parts) == 8 and all(name.startswith("cpu_core/") for name in names)
    assert {names[event["leader"]] for event in parts} == {"cpu_core/slots/"}


@pytest.mark.parametrize(
    "machine, prefix", [("skylake", "skl"), ("icelake", "icl"), ("haswell", "hsw")]
)
def test_encodings_are_those_of_libpfm(cleanperf, machine, prefix):
    """The helpers of metrics.ini that have a dot in their name are named as the vendor's events."""
    text = (machines.support.ROOT / "src/events/metric/metrics.ini").read_text()
    sections = [
        part for part in text.split("\n[") if re.search(rf"\b{machine}[],]", part.split("\n")[0])
    ]
    events = re.findall(r'^_(\w+)\.(\w+) = "(.*)"$', "\n".join(sections), re.M)
    assert len(events) > 5

    def config(event):
        plan = cleanperf.json(
            "stat", "--explain", "--json", "-e", event, "true", env=sysfs(machine)
        )
        return plan["events"][0]["config"]

    for event, mask, encoding in events:
        assert config(encoding) == config(f"{prefix}::{event}:{mask}"), f"{event}.{mask}"


def test_multiplexing_makes_an_estimate():
    done = FakeHost("skylake", core_sharers=2)("stat", "-a", "--td-level", 2, "sleep", 0.2)
    assert re.search(r"retiring .*\(estimate: counted \d+% of the time\)", done.stderr)
    assert re.search(r"backend_bound .*\(below zero", done.stderr)


def test_memory_bandwidth_adds_up_the_controllers():
    counts, metrics = stat(
        FakeHost("icelake"), "-a", "-e", "duration_time", "-M", "MemoryBW", "sleep", 0.2
    )
    nanoseconds = counts.pop("duration_time")
    expected = sum(counts.values()) / nanoseconds
    assert metrics["memory_bandwidth"]["metric-value"] == pytest.approx(expected, rel=0.01)
