"""Probes that last for one run."""
import platform
import signal
from pathlib import Path

import pytest

import support

pytestmark = [
    pytest.mark.alone,
    support.needs_root,
    pytest.mark.skipif(
        not Path("/sys/bus/event_source/devices/uprobe").exists(), reason="needs uprobes"
    ),
]


@pytest.fixture
def allocate(program):
    if not list(Path("/usr/include").glob(f"{platform.machine()}*/sys/sdt.h")):
        pytest.skip("needs sys/sdt.h")
    return program("allocate", "-O2")


def definitions():
    script = "mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/uprobe_events"
    return support.run("unshare", "-m", "sh", "-c", script).stdout


def counts(cleanperf, *keys):
    (event,) = cleanperf.report("--no-children", "--sort", ",".join(keys))["events"]
    return {tuple(row[key] for key in keys): row["samples"] for row in event["rows"]}


def test_who_allocates_the_most_bytes(cleanperf, allocate):
    cleanperf("record", "-g", "-e", "uprobe:libc:malloc", allocate)
    (event,) = cleanperf.report("--weight-by", "arg0", "--sort", "user_symbol")["events"]
    assert [(row["user_symbol"], row["period"]) for row in event["rows"][:2]] == [
        ("allocate_large", 3000000),
        ("allocate_small", 12000),
    ]
    assert event["quality"]["truncated_stacks"] == 0 and set(event["contexts"]) == {"user"}
    assert "cleanperf" not in definitions()


def test_arguments_and_return_values_in_a_path_with_a_space(cleanperf, perf, allocate):
    Path("my shop").symlink_to(allocate)
    cleanperf("record", "-e", "uprobe:./my shop:peek", allocate)
    assert counts(cleanperf, "symbol", "arg0") == {("peek", 5): 2}
    cleanperf("record", "-e", "uretprobe:./my shop:peek", allocate)
    assert counts(cleanperf, "retval") == {(-5,): 2}
    assert perf("script").stdout.count("retval=-5") == 2
    assert "100.0% weigh nothing" in cleanperf("report", "--weight-by", "retval").stdout


def test_usdt_with_its_semaphore(cleanperf, allocate):
    name = f"usdt:{allocate}:shop:order"
    assert name in cleanperf("list", f"usdt:{allocate}").stdout
    cleanperf("record", "-e", name, allocate, "a", "b")
    assert counts(cleanperf, "arg0", "arg1") == {(-3, 7): 4}


def test_stat_counts_and_filters_them(cleanperf, allocate):
    events = "-e", "uprobe:libc:malloc", "--filter", "arg0 == 24"
    assert cleanperf("stat", "-x,", "-r", 2, *events, allocate).stderr.startswith("500,")


def test_none_survives_a_killed_recorder(cleanperf, allocate, background):
    recorder = background(*cleanperf.prefix, "record", "-e", f"uprobe:{allocate}:peek", "-a")
    support.wait_until(lambda: f"cleanperf_{recorder.pid}_" in definitions())
    recorder.send_signal(signal.SIGKILL)
    support.wait_until(lambda: f"cleanperf_{recorder.pid}_" not in definitions())


@pytest.mark.parametrize(
    "probe, advice",
    [
        ("uprobe:libc:mallco", "did you mean malloc"),
        ("uprobe:libc:memcpy", "picks one of several"),
        ("uprobe:./absent:main", "No such file"),
        ("uprobe:/etc/passwd:main", "no program or library"),
        ("uprobe:libc", "uprobe:BINARY:FUNCTION"),
        ("usdt:{}:shop:ordre", "did you mean shop:order"),
        ("kprobe:vfs_raed", "did you mean vfs_read"),
    ],
)
def test_a_bad_probe_stops_before_the_command(cleanperf, allocate, probe, advice):
    done = cleanperf("record", "-e", probe.format(allocate), "touch", "ran", status=125)
    assert advice in done.stderr and not Path("ran").exists()
