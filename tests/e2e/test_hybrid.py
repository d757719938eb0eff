"""One program is one profile, and one count, on a CPU with two types of core."""
import json
import os
import re
from pathlib import Path

import pytest

import naming
import support
from machines import FakeHost, sysfs
from stacks import parse_folded

pytestmark = support.needs_root


@pytest.fixture
def roaming(program):
    """Works a little on a small core, and much on a big one. Each task has been on both."""
    spin, big, small = program("spin"), "taskset -c 0", f"taskset -c {os.cpu_count() - 1}"
    script = f"{big} {small} {spin} 4; {small} {big} {spin} 100"
    return *f"{small} {big}".split(), "sh", "-c", script


def counts(done):
    rows = [line.split(",") for line in done.stderr.splitlines()]
    return {row[2]: float(row[0]) for row in rows}


def test_every_reader_shows_the_whole_program(cleanperf, roaming):
    host = FakeHost("alderlake")
    summary = host("profile", "-e", "cycles", "-c", 250007, *roaming).stdout
    total = host.total("samples")
    parts = {event["name"]: event["samples"] for event in cleanperf.report()["events"]}
    assert set(parts) == {"cpu_atom/cycles/", "cpu_core/cycles/"} and 0 not in parts.values()
    assert sum(parts.values()) == total

    assert str(total) in summary.replace(",", "")
    text = cleanperf("report", "--stdio").stdout
    assert re.findall(r"# Samples: (\d+) of event '(.*)'", text) == [(str(total), "cycles")]
    assert "--sort core_type" in text
    assert cleanperf("report", "--stdio", "--no-merge").stdout.count("# Samples") == 2
    folded = "export", "--format", "folded"
    assert parse_folded(cleanperf(*folded).stdout).total() == total
    small = parse_folded(cleanperf(*folded, "--event", "cpu_atom/cycles/").stdout)
    assert small.total() == parts["cpu_atom/cycles/"]
    (event,) = cleanperf.report("--hybrid-merge", "--sort", "core_type")["events"]
    assert {f"{row['core_type']}/cycles/": row["samples"] for row in event["rows"]} == parts
    assert cleanperf("diff", "perf.data", "perf.data").stdout.count("[total]") == 1
    assert "cpu_atom/cycles/" in cleanperf("script").stdout


@pytest.mark.parametrize("sharers", [1, 3], ids=["alone", "multiplexed"])
def test_time_on_the_other_type_is_not_multiplexing(roaming, sharers):
    """The fake host counts one cycle a nanosecond."""
    stat = support.Tool(*FakeHost("alderlake", core_sharers=sharers).prefix, "stat")
    found = counts(stat("-x,", "-e", "task-clock,cycles", *roaming))
    assert found["cpu_atom/cycles/"] < 0.3 * found["cpu_core/cycles/"]
    both = found["cpu_atom/cycles/"] + found["cpu_core/cycles/"]
    assert both == pytest.approx(1e6 * found["task-clock"], rel=0.05)
    found = counts(stat("-x,", "--hybrid-merge", "-e", "task-clock,cycles", *roaming))
    assert found["cycles"] == pytest.approx(1e6 * found["task-clock"], rel=0.05)
    text = stat("-e", "cycles", *roaming).stderr
    assert "cpu_core" not in text and ("marks an estimate" in text) == (sharers > 1)


def test_an_event_of_one_type_is_not_scaled_up(roaming):
    found = counts(
        FakeHost("alderlake")("stat", "-x,", "-e", "task-clock,cpu_atom/cycles/", *roaming)
    )
    assert 0 < found["cpu_atom/cycles/"] < 0.3e6 * found["task-clock"]


def test_a_read_counter_adds_up_its_types(cleanperf, roaming):
    FakeHost("alderlake")("record", "-e", "cpu-clock", "--read", "cycles", *roaming)
    report = cleanperf.report()
    (counter,) = report["counters"]
    assert counter["failed"] == 0
    assert counter["total"] == pytest.approx(report["events"][0]["period"], rel=0.15)


def test_a_vendors_encoding_opens_only_on_its_own_type(cleanperf):
    flags = "--explain", "--json", "-e", "icl::INST_RETIRED:ANY_P"
    (event,) = json.loads(cleanperf("stat", *flags, "true", env=sysfs("alderlake")).stdout)[
        "events"
    ]
    assert event["type"] == 4


def test_arm64_without_extended_types(cleanperf, roaming):
    host = FakeHost("big-little", extended_types=0)
    host("record", "-e", "cycles", "-c", 250007, *roaming)
    assert {entry["config"] for entry in host.ledger()} == {0x11}
    (event,) = cleanperf.report("--hybrid-merge")["events"]
    assert (event["name"], event["samples"]) == ("cycles", host.total("samples"))


def seeing(stand_in, path):
    naming.require_namespaces("-m")
    if not Path(path).exists():
        pytest.skip(f"this kernel has no {path}")
    return "unshare", "-m", "sh", "-c", f'mount --bind {stand_in} {path} && exec "$@"', "sh"


@pytest.mark.parametrize("watchdog", [0, 1])
def test_the_watchdog_is_named(watchdog):
    Path("kernel").mkdir()
    for name in Path("/proc/sys/kernel").glob("perf_event_*"):
        Path("kernel", name.name).write_text(name.read_text())
    Path("kernel/nmi_watchdog").write_text(f"{watchdog}\n")
    host = FakeHost("skylake", watchdog=watchdog).under(*seeing("kernel", "/proc/sys/kernel"))
    text = host("stat", "-e", "{cycles,instructions,branches,branch-misses}", "true").stderr
    assert ("<not counted>" in text, "nmi_watchdog=0" in text) == (watchdog, watchdog)


@pytest.mark.parametrize("later", [5, 12])
def test_a_hypervisors_interrupts_are_not_passed_over(cleanperf, later):
    table = "      CPU0  CPU1\n LOC:  {0}00  7  Local timer\n"
    table += " HVS:  {0}  3  Hyper-V stimer0 interrupts\n"
    Path("interrupts").write_text(table.format(5))
    Path("later").write_text(table.format(later))
    tool = cleanperf.under(*seeing("interrupts", "/proc/interrupts"))
    text = tool("stat", "--no-irq", "-e", "task-clock", "cp", "later", "interrupts").stderr
    assert re.findall(r"(\d+) interrupts of the hypervisor", text) == ["7"] * (later > 5)


@support.needs("strace")
@support.not_sanitized
def test_a_kernel_without_pidfd_open(cleanperf):
    old = cleanperf.under("strace", "-o", "/dev/null", "-e", "inject=pidfd_open:error=ENOSYS")
    assert "Linux 5.3" in old("stat", "true", status=125).stderr
