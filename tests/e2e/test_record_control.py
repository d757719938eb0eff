"""Steering a recording: delays, limits, --control and --switch-output."""
import os
import signal
from pathlib import Path

import pytest

from support import share, wait_until

pytestmark = pytest.mark.alone

FOREVER = 100000


def symbols(cleanperf, path="perf.data"):
    events = cleanperf.report("-i", path)["events"]
    return {row["symbol"] for event in events for row in event["rows"]}


def rotated_files():
    return sorted(Path().glob("perf.data.2*"))


def test_a_delay_leaves_out_the_start_and_keeps_the_names(cleanperf, program):
    script = f"{program('crowd', '-O2', '-pthread')} 1 0.05; exec {program('spin')} {FOREVER}"
    cleanperf("record", "-D", 700, "--timeout", 1000, "--", "sh", "-c", script)
    assert "churn" in symbols(cleanperf) and "toil" not in symbols(cleanperf)


def test_spans_are_sampled_and_the_time_between_is_not(cleanperf, program):
    spans = "0-400,1200-1600"
    cleanperf("record", "-D", spans, "--timeout", 1700, "--", program("spin"), FOREVER)
    times = [float(word.rstrip(":")) for word in cleanperf("script", "-F", "time").stdout.split()]
    assert max(later - earlier for earlier, later in zip(times, times[1:])) > 0.4


def test_a_size_limit_ends_the_run(cleanperf, program):
    done = cleanperf("record", "--max-size", "30K", "--", program("spin"), FOREVER, timeout=60)
    assert "--max-size" in done.stderr
    assert 30 << 10 < os.path.getsize("perf.data") < 300 << 10


@pytest.mark.parametrize("kind", ["fifo", "fd"])
def test_a_workload_can_choose_what_is_sampled(cleanperf, program, kind):
    os.mkfifo("control")
    os.mkfifo("ack")
    crowd = f"{program('crowd', '-O2', '-pthread')} 1 0.1"
    # The shell itself waits for the answer: a task forked during a switch can miss it.
    script = f"""
        send() {{ printf "$1" >control; read -r word <ack; echo "$word"; head -c 1 ack; }}
        {crowd}; send 'enable\\n'; {program('spin')} 50; send 'DISABLE\\r\\n'; {crowd}
        send 'rewind\\n'; send ping; echo stop >control; exec sleep 60
    """
    fds = [os.open(name, os.O_RDWR) for name in ("control", "ack")]
    spec = "fifo:control,ack" if kind == "fifo" else "fd:{},{}".format(*fds)
    done = cleanperf("record", "-D", -1, "--control", spec, "sh", "-c", script, pass_fds=fds)
    for fd in fds:
        os.close(fd)
    assert done.stdout == "ack\n\0" * 4 and "ignored 'rewind'" in done.stderr
    assert "churn" in symbols(cleanperf) and "toil" not in symbols(cleanperf)


@pytest.mark.threads
def test_each_file_of_a_series_stands_alone(cleanperf, perf, program):
    script = f"{program('spin', '-O2')} {FOREVER} & sleep 2; kill $!"
    flags = ["-g", "--switch-output=1s", "--read", "task-clock"]
    cleanperf("record", *flags, "--", "sh", "-c", script)
    assert len(rotated_files()) >= 2 and not Path("perf.data").exists()
    for path in rotated_files()[:2]:
        report = cleanperf.report("-i", path, "--no-children")
        assert report["complete"] and report["counters"][0]["total"] > 0
        assert share(report["events"][0], comm="spin", symbol="churn") > 0.7
        assert "churn" in perf("script", "-i", path).stdout


def test_a_signal_switches_and_old_files_go(cleanperf, program, background):
    flags = ["--switch-output", "--switch-max-files", 2]
    recorder = background(*cleanperf.prefix, "record", *flags, "--", program("spin"), FOREVER)
    seen = set()
    for count in range(1, 4):
        wait_until(Path("perf.data").exists)
        recorder.send_signal(signal.SIGUSR2)
        wait_until(lambda: seen.update(rotated_files()) or len(seen) == count)
    recorder.terminate()
    recorder.wait(30)
    assert len(rotated_files()) == 2 and rotated_files()[0] == max(seen)
