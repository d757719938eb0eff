"""Whatever goes wrong, `record` says what, and what it had recorded stays readable."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import needs_root, not_sanitized, share, wait_until

pytestmark = pytest.mark.alone

FOREVER = 100000


def sample_times(tool, *flags):
    done = tool("script", "-F", "time", *flags, status=None)
    return [float(word.rstrip(":")) for word in done.stdout.split()]


def assert_readable(cleanperf, perf):
    report = cleanperf.report()
    assert not report["complete"]
    assert share(report["events"][0], symbol="churn") > 0.7
    assert len(sample_times(perf)) == report["events"][0]["samples"]
    return report


@pytest.mark.parametrize("flags", [[], ["-g", "-z"]])
def test_kill_9_costs_less_than_a_second(cleanperf, perf, program, background, flags):
    command = ["record", *flags, "--read", "task-clock", "--", program("spin"), FOREVER]
    recorder = background(*cleanperf.prefix, *command)
    wait_until(lambda: len(sample_times(cleanperf)) > 1000)
    killed_at = time.monotonic()
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    assert sample_times(cleanperf)[-1] > killed_at - 1
    assert cleanperf.report()["counters"][0]["reads"] > 10
    if not flags:
        assert_readable(cleanperf, perf)


@needs_root
def test_a_full_disk(cleanperf, perf, program):
    os.mkdir("small")
    script = 'mount -t tmpfs -o size=64k none small; "$@"; status=$?; cp small/* .; exit $status'
    cramped = cleanperf.under("unshare", "--mount", "sh", "-c", script, "sh")
    done = cramped("record", "-o", "small/perf.data", "--", program("spin"), FOREVER, status=125)
    assert "No space left" in done.stderr
    assert assert_readable(cleanperf, perf)["events"][0]["samples"] > 500


def test_a_file_size_limit(cleanperf, perf, program):
    limited = cleanperf.under("prlimit", "--fsize=65536")
    assert "too large" in limited("record", "-N", program("spin"), FOREVER, status=125).stderr
    assert_readable(cleanperf, perf)


def test_a_cut_file(cleanperf, program):
    cleanperf("record", "--", program("spin"), 200)
    whole = sample_times(cleanperf)
    os.truncate("perf.data", os.path.getsize("perf.data") // 2)
    part = sample_times(cleanperf)
    assert part == whole[: len(part)] and len(part) > len(whole) / 5


def test_a_reader_that_goes_away(cleanperf, program, background):
    command = [*cleanperf.prefix, "record", "-o", "-", "--", program("spin"), FOREVER]
    recorder = background(*command, stdout=subprocess.PIPE)
    recorder.stdout.read(100)
    recorder.stdout.close()
    assert recorder.wait(30) == 125


@not_sanitized
def test_any_shortage_of_descriptors(cleanperf, program):
    outcomes = set()
    for limit in range(5, 40 + 4 * os.cpu_count(), 1 + os.cpu_count() // 4):
        limited = cleanperf.under("prlimit", f"--nofile={limit}")
        done = limited("record", "-g", "--", program("spin"), 2, status=None)
        outcomes.add(done.returncode)
        if done.returncode:
            assert "ulimit -n" in done.stderr, done.stderr
        else:
            assert cleanperf.report()["complete"]
    assert outcomes == {0, 125}


def test_the_limit_on_locked_memory(unprivileged, program):
    limited = unprivileged.under("prlimit", "--memlock=0")
    assert "ulimit -l" in limited("record", "-m", "256M", "true", status=125).stderr
    limited("record", "-g", "--", program("spin"), 50)
    assert share(unprivileged.report("--no-children")["events"][0], symbol="churn") > 0.7


def test_a_target_that_ends_while_we_attach(cleanperf, background):
    for step in range(12):
        target = background("sleep", step * 0.003)
        done = cleanperf("record", "-p", target.pid, status=None, timeout=30)
        if done.returncode == 0:
            assert cleanperf.report()["complete"]
        else:
            assert done.returncode == 125 and "ended" in done.stderr, done.stderr


def test_losses_are_counted_even_at_the_very_end(cleanperf, program):
    # The workload stops the recorder, and ends before anything drains its one-page ring.
    script = f"kill -STOP $PPID; {program('spin')} 100; (sleep 0.2; kill -CONT $PPID) & exit"
    done = cleanperf("record", "-m", 1, "-e", "task-clock:u", "--", "sh", "-c", script)
    event = cleanperf.report()["events"][0]
    assert event["quality"]["lost"] > event["samples"] and event["quality"]["skipped"] == 0
    assert "lost" in done.stderr and "-m" in done.stderr


def test_rings_with_room_are_never_blamed(cleanperf, program):
    # Only some kernels count what their timer skips at this rate.
    done = cleanperf("record", "-m", "4M", "-c", 10000, "-e", "task-clock", program("spin"), 5)
    assert "buffers were full" not in done.stderr
    assert bool(cleanperf.report()["events"][0]["quality"]["lost"]) == ("skipped" in done.stderr)


def test_a_stalled_output_loses_nothing(cleanperf, program, background):
    command = ["record", "-o", "-", "-m", 64, "-F", 10000, "sh", "-c"]
    script = f"{program('spin')} 600; touch done"
    recorder = background(*cleanperf.prefix, *command, script, stdout=subprocess.PIPE)
    wait_until(Path("done").exists)
    Path("perf.data").write_bytes(recorder.stdout.read())
    quality = cleanperf.report()["events"][0]["quality"]
    assert os.path.getsize("perf.data") > 64 * 4096 and quality["lost"] == quality["skipped"]
