"""What `record` does to samples on their way to the file: filters, unwinding, counter reads."""
import csv
import os
import re
from pathlib import Path

import pytest

from support import needs_root, needs_two_cpus, not_sanitized, share


def first_event(cleanperf, *flags):
    return cleanperf.report("--no-children", *flags)["events"][0]


@needs_root
def test_no_irq_keeps_the_loop_and_counts_the_rest(cleanperf, program, under_interrupts):
    done = cleanperf.under(under_interrupts)("record", "--no-irq", "--", program("spin"), 200)
    assert share(first_event(cleanperf, "--irq-in-task"), symbol="churn") > 0.98
    assert "left out by the recorder" in done.stderr


@needs_root
def test_a_context_list_keeps_only_those(cleanperf):
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=300000"]
    for context in "user", "kernel":
        cleanperf("record", "--context", context, "--", *copy)
        assert share(first_event(cleanperf, "--sort", "context"), context=context) == 1


@needs_root
@needs_root
def test_no_context_collects_no_callchain(cleanperf):
    for flags, context in ([], "kernel"), (["--no-context"], "unknown"):
        cleanperf("record", *flags, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000")
        assert share(cleanperf.report("--sort", "context")["events"][0], context=context) > 0.5


@needs_root
@needs_two_cpus
@pytest.mark.parametrize("flags", [["--exclude-idle"], ["-e", "cpu-clock:I"]])
def test_idle_is_left_out(cleanperf, program, flags):
    script = f"sleep 0.2; taskset -c 1 {program('spin')} 20"
    cleanperf("record", "-C", 1, *flags, "--", "sh", "-c", script)
    pids = cleanperf("script", "-F", "pid").stdout.split()
    assert pids and "0" not in pids


@needs_root
def test_a_user_only_recording_holds_nothing_of_the_kernel(cleanperf):
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=100000"]
    text = re.search(r"^(\w+) T _stext$", Path("/proc/kallsyms").read_text(), re.M)
    high_bytes = bytes.fromhex(text.group(1))[3::-1]
    for event, leaks in ("cpu-clock", True), ("cpu-clock:u", False):
        cleanperf("record", "-e", event, "-g", "--", *copy)
        data = Path("perf.data").read_bytes()
        assert (b"kallsyms" in data) == leaks
        addresses = cleanperf("script", "-F", "ip").stdout.split()
        assert (
            any(int(word, 16).to_bytes(8, "little")[4:] == high_bytes for word in addresses)
            == leaks
        )
        cleanperf("scrub", "--check")


def test_the_stack_reaches_the_file_only_on_request(cleanperf, program):
    secret = {"API_TOKEN": "open-sesame-1729"}
    for flags, stored in (
        (["-g"], False),
        (["--call-graph", "dwarf"], False),
        (["-g", "--raw-stacks"], True),
    ):
        cleanperf("record", *flags, "--", program("secretive"), env=secret)
        assert (b"open-sesame" in Path("perf.data").read_bytes()) == stored


@needs_root
@not_sanitized
def test_500_busy_threads_lose_under_one_percent(cleanperf, program):
    cleanperf("record", "-g", "--", program("crowd", "-O2", "-pthread"), 500, 1)
    event = first_event(cleanperf)
    assert event["quality"]["lost"] < 0.01 * event["samples"]
    lines = cleanperf("export", "--format", "folded").stdout.splitlines()
    # A thread that is faulting in its stack has none to copy yet.
    toiling = [line for line in lines if ";toil" in line and "[truncated];toil;" not in line]
    assert toiling and all(";start_thread;worker;" in line for line in toiling)
    assert event["quality"]["truncated_stacks"] < 0.05 * event["samples"]


def test_500_busy_threads_without_privilege_show_any_loss(unprivileged, program):
    done = unprivileged("record", "-g", "--", program("crowd", "-O2", "-pthread"), 500, 0.5)
    assert bool(first_event(unprivileged)["quality"]["lost"]) == (" lost" in done.stderr)


def counter_rows(cleanperf):
    return list(csv.DictReader(cleanperf("export", "--format", "counters-csv").stdout.splitlines()))


def test_reads_add_up_to_what_the_samples_saw(cleanperf, program):
    flags = ["-e", "page-faults:u", "-c", 1, "--read", "page-faults:u"]
    cleanperf("record", *flags, "--", "sh", "-c", f"{program('spin')} 30; {program('spin')} 30")
    report = cleanperf.report()
    (counter,) = report["counters"]
    assert counter["total"] == report["events"][0]["samples"] > 100
    assert counter["total"] == sum(float(row["value"]) for row in counter_rows(cleanperf))
    assert counter["reads"] > 5


@needs_root
@pytest.mark.skipif(not os.path.exists("/sys/devices/msr/events/tsc"), reason="needs msr/tsc/")
def test_an_event_that_cannot_sample_is_read_on_the_samples_clock(cleanperf, perf, program):
    done = cleanperf("record", "-a", "-e", "cpu-clock,msr/tsc/", "--", program("spin"), 200)
    assert "msr/tsc/" in done.stderr
    times = [float(row["time"]) for row in counter_rows(cleanperf) if row["cpu"] == "0"]
    words = perf("script", "-F", "time", "-G", "--no-inline").stdout.split()
    samples = [float(word.rstrip(":")) for word in words]
    assert samples[0] < times[len(times) // 2] < samples[-1]
    # A late read does not move the later ones, so they keep to one grid.
    offsets = sorted((time - times[0] + 0.002) % 0.01 for time in times[1:-1])
    assert offsets[len(offsets) // 2] < 0.004
