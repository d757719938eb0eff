"""The flight recorder."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import needs_root, share, wait_until

pytestmark = pytest.mark.alone

FOREVER = 10**6


def dumps():
    return sorted(Path().glob("perf.data.2*"))


def span(cleanperf, path):
    times = [
        float(word.rstrip(":"))
        for word in cleanperf("script", "-i", path, "-G", "-F", "time").stdout.split()
    ]
    return min(times), max(times)


@pytest.mark.threads
def test_a_dump_stands_alone(cleanperf, perf, program, background):
    shutil.copy(program("spin", "-O2"), "spin")
    command = "record", "-g", "-F", 999, "--keep-last", 1, "./spin", FOREVER
    recorder = background(*cleanperf.prefix, *command, stderr=subprocess.PIPE, text=True)
    time.sleep(2.5)
    assert sorted(os.listdir()) == ["spin"]
    os.remove("spin")
    asked = time.monotonic()
    recorder.send_signal(signal.SIGUSR2)
    assert "to perf.data.2" in next(line for line in recorder.stderr if "wrote" in line)
    recorder.terminate()
    recorder.wait(30)
    (dump,) = dumps()
    first, last = span(cleanperf, dump)
    assert first < asked < last and 0.7 < last - first < 1.5
    for path in dump, "perf.data":
        report = cleanperf.report("-i", path)
        (event,) = report["events"]
        assert report["complete"] and share(event, comm="spin", symbol="churn") > 0.8
        assert (
            next(row for row in event["rows"] if row["symbol"] == "main")["children_period"]
            > 0.8 * event["period"]
        )
        assert (
            perf("script", "-i", path, "-G", "-F", "comm").stdout.count("spin") == event["samples"]
        )


def test_a_snapshot_stops_no_sampling(cleanperf, program):
    os.mkfifo("control")
    os.mkfifo("ack")
    pages = f"{program('touch_pages')} 3000"
    script = f"{pages}; echo snapshot >control; {pages}; read -r word <ack; ls; {pages}"
    flags = (
        "-e",
        "page-faults",
        "-c",
        1,
        "--read",
        "page-faults",
        "--overwrite",
        "--control",
        "fifo:control,ack",
    )
    assert "perf.data.2" in cleanperf("record", *flags, "sh", "-c", script).stdout
    report = cleanperf.report()
    assert report["events"][0]["samples"] == report["counters"][0]["total"] > 9000
    assert 3000 < cleanperf.report("-i", *dumps())["events"][0]["samples"] < 9000


def test_a_trigger_dumps_the_spike_and_its_aftermath(cleanperf, program):
    # The same few pages each time: memory that a virtual machine has never used is slow to get.
    script = f"{program('spin')} 500; {program('touch_pages')} 200 100; "
    script += f"{program('wordcount')} 1; sleep 0.6"
    done = cleanperf(
        "record", "--keep-last", 5, "--trigger", "page-faults > 60k", "sh", "-c", script
    )
    assert done.stderr.count("triggered by page-faults > 60k") == 1
    comms = {row["comm"] for row in cleanperf.report("-i", *dumps())["events"][0]["rows"]}
    assert {"spin", "touch_pages", "wordcount"} <= comms


def test_a_trigger_that_never_fires_writes_nothing(cleanperf, program):
    cleanperf("record", "--keep-last", 5, "--trigger", "page-faults > 100G", program("spin"), 200)
    assert dumps() == []


def test_a_trigger_that_keeps_firing_fills_no_disk(cleanperf, program):
    flags = (
        "--keep-last",
        0.2,
        "--trigger",
        "task-clock > 1",
        "--switch-max-files",
        2,
        "--timeout",
        3800,
    )
    done = cleanperf("record", *flags, program("spin"), FOREVER)
    assert len(dumps()) == 2 and 2 <= done.stderr.count("triggered") <= 4


@needs_root
@pytest.mark.parametrize("flags", [["--overwrite"], []])
def test_switch_output_event(cleanperf, program, flags):
    script = f"{program('spin')} 100; mkdir made; sleep 0.8"
    cleanperf(
        "record", *flags, "--switch-output-event", "syscalls:sys_enter_mkdir*", "sh", "-c", script
    )
    assert len(dumps()) == (1 if flags else 2)
    assert share(cleanperf.report("-i", dumps()[0])["events"][0], symbol="churn") > 0.5
    for later in dumps()[1:]:
        assert "churn" not in cleanperf("script", "-i", later, status=None).stdout


def test_a_long_wait_is_cut_to_what_is_kept(cleanperf):
    cleanperf("record", "--off-cpu", "--keep-last", 0.5, "sleep", 2)
    assert 0.3e9 < cleanperf.report("--wall")["events"][0]["period"] < 0.9e9


def test_too_little_room_is_said(cleanperf, program):
    cleanperf(
        "record",
        "-g",
        "--keep-last",
        2,
        "--keep-size",
        "4K",
        "--timeout",
        1500,
        program("spin"),
        FOREVER,
    )
    assert "raise --keep-size" in cleanperf("report").stdout


def test_every_rotated_file_stores_its_names(cleanperf, program, background):
    shutil.copy(program("spin", "-O2"), "spin")
    recorder = background(*cleanperf.prefix, "record", "--switch-output=1s", "./spin", FOREVER)
    wait_until(lambda: len(dumps()) >= 2)
    recorder.terminate()
    recorder.wait(30)
    os.remove("spin")
    for path in dumps()[:2]:
        assert share(cleanperf.report("-i", path)["events"][0], symbol="churn") > 0.8


@pytest.mark.parametrize(
    "flags, said",
    [
        ("--trigger page-faults>1", "add --keep-last"),
        ("--keep-last 1 --trigger page-faults", "COUNTER > VALUE"),
        ("--keep-last 1 --trigger page-faults>p90", "only afterwards"),
        ("--keep-last 1 --read cs --trigger page-faults>1", "choose from cs"),
        ("--keep-last 1 -o -", "plain file"),
        ("--keep-last soon", "0.1 s to a day"),
        ("--keep-last 1 --max-size 1M", "--keep-size"),
    ],
)
def test_refusals(cleanperf, flags, said):
    assert said in cleanperf("record", *flags.split(), "touch", "ran", status=125).stderr
    assert os.listdir() == []
