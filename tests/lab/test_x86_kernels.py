"""What a first run needs, on each of Debian's x86-64 kernels. No guest has a PMU."""
import json
from pathlib import Path

import pytest

from stacks import assert_whole, parse_folded


def share(event, **keys):
    rows = (row for row in event["rows"] if keys.items() <= row.items())
    return sum(row["samples"] for row in rows) / event["samples"]


def test_profile(x86_guest):
    x86_guest.install("stack_shapes", "-O2", "-pthread")
    done = x86_guest("cleanperf profile -F 500 -- stack_shapes recursion 3 1")
    assert "burn" in done.stdout and Path("perf.html").stat().st_size > 10000
    folded = x86_guest("cleanperf export --format folded --no-inline --context user").stdout
    assert_whole(parse_folded(folded), "main", "recursion", *["descend"] * 3, "burn")


def test_contexts(x86_guest):
    """Loopback traffic is the softirq of its sender, on PREEMPT_RT too."""
    x86_guest("cleanperf record -F 999 -- ping -q -A -c 2500 -w 20 127.0.0.1")
    (event,) = x86_guest.report("--sort context,irq")["events"]
    assert share(event, context="softirq", irq="NET_RX") > 0.03
    assert share(event, context="kernel") > 0.1 and share(event, context="unknown") == 0


def test_stat_without_interrupts(x86_guest):
    events = "task-clock,net:netif_receive_skb"
    script = f"cleanperf stat --no-irq --json -e {events} -- ping -q -A -c 200 127.0.0.1"
    clock, packets = map(json.loads, x86_guest(script).stderr.splitlines())
    assert (
        0 < clock["task"] < clock["raw-runs"][0] and clock["hardirq"] > 0 and clock["softirq"] > 0
    )
    assert packets["raw-runs"][0] == pytest.approx(400, abs=8) and packets["task"] <= 8


def test_compare_keeps_a_tasks_own_softirqs(x86_guest):
    commands = "'ping -q -A -c 20 127.0.0.1' 'ping -q -A -c 40 127.0.0.1'"
    script = f"cleanperf compare --no-irq --json -r 2 -e net:netif_receive_skb {commands}"
    packets = json.loads(x86_guest(script).stdout)["events"][0]
    assert (packets["before"], packets["after"]) == pytest.approx((40, 80), abs=4)


def test_an_ordinary_users_recording(x86_guest):
    x86_guest.install("stack_shapes", "-O2", "-pthread")
    x86_guest("cleanperf record -g -F 500 -- stack_shapes recursion 3 1", user="nobody")
    (event,) = x86_guest.report("--no-children")["events"]
    assert share(event, symbol="burn") > 0.7
    assert event["quality"]["lost"] <= 0.005 * event["samples"]


def test_waits(x86_guest):
    x86_guest.install("waits", "-O2", "-pthread")
    done = x86_guest("cleanperf record --off-cpu -F 500 -- waits 1 1")
    assert "polled" not in done.stderr
    (event,) = x86_guest.report("--wall --sort user_symbol,wait,waker_symbol")["events"]
    rows = {(row["user_symbol"], row["wait"], row["waker_symbol"]): row for row in event["rows"]}
    truth = json.loads(done.stdout)
    held = rows["take_mutex", "lock", "hold_mutex"]["period"]
    assert held / 1e9 == pytest.approx(truth["take_mutex"], rel=0.2)
    assert sum(row["period"] for key, row in rows.items() if key[0] == "wait_for_work") > 5e9


def test_the_cpus_timers_keep_to_the_target_of_off_cpu(x86_guest):
    x86_guest.install("spin", "-O2")
    target = "sh -c 'sleep 99 & sleep 99 & exec spin 99999' >/dev/null & target=$!"
    stranger = "yes >/dev/null & stranger=$!"
    record = "cleanperf record --off-cpu -F 200 --descendants -p $target -- sleep 2"
    x86_guest(f"{target}; {stranger}; sleep 1; {record}; kill $stranger $target; killall sleep")
    assert "dummy" in x86_guest("cleanperf evlist").stdout
    event = x86_guest.report("--irq-in-task --no-children --sort comm")["events"][0]
    assert [row["comm"] for row in event["rows"]] == ["spin"] and event["samples"] > 20


def test_samples_on_a_cpu_that_was_offline_are_recorded_or_counted(x86_guest):
    x86_guest.install("spin", "-O2")
    switch = "/sys/devices/system/cpu/cpu1/online"
    steps = f"echo 0 >{switch}; echo 1 >{switch}; timeout 2 taskset -c 1 spin 99999; true"
    done = x86_guest(f"cleanperf record -g -F 200 -- sh -c '{steps}'")
    (event,) = x86_guest.report("--irq-in-task --sort comm")["events"]
    lost = event["quality"]["lost"]
    assert event["samples"] + lost > 250
    assert lost < 50 or "had been offline" in done.stderr


def test_unwinding_in_the_kernel(x86_guest):
    x86_guest.install("deep_stack", "-O2")
    record = "cleanperf record -g -F 200 --unwind kernel -- deep_stack 300 512 4"
    if x86_guest("uname -r").stdout.startswith("5.10."):
        assert "Linux 5.17" in x86_guest(f"{record} 2>&1 || true").stdout
        return
    x86_guest(record)
    folded = x86_guest("cleanperf export --format folded --no-inline --context user").stdout
    assert 300 in {stack.count("descend") for stack in parse_folded(folded) if "main" in stack}


def test_python(x86_guest):
    Path("nap.py").write_text(
        "import time\n"
        "def spin():\n"
        "    end = time.time() + 2\n"
        "    while time.time() < end: pass\n"
        "def nap(): time.sleep(0.5)\n"
        "spin(); nap()\n"
    )
    done = x86_guest("cleanperf record --off-cpu -F 200 -- /usr/bin/python3 -S nap.py")
    assert "estimate" not in done.stderr and "BPF cannot" not in done.stderr
    rows = x86_guest.report("--wall --children --sort symbol")["events"][0]["rows"]
    seconds = {row["symbol"]: row["children_period"] / 1e9 for row in rows}
    assert seconds["spin"] > 1 and seconds["nap"] == pytest.approx(0.5, rel=0.3)


def test_probes(x86_guest):
    x86_guest.install("waits", "-O2", "-pthread")
    reads = "dd if=/dev/zero of=/dev/null bs=777 count=9"
    x86_guest(f"cleanperf record -g -e kprobe:vfs_read,kretprobe:vfs_read -- {reads}")
    entries, returns = x86_guest.report("--no-children --sort arg2,retval")["events"]
    assert share(entries, arg2=777) * entries["samples"] == pytest.approx(9)
    assert share(returns, retval=777) * returns["samples"] == pytest.approx(9)
    counted = x86_guest("cleanperf stat -x, -e uprobe:waits:write_pipe -- waits 0.01").stderr
    assert counted.startswith("1,")


@pytest.mark.slow
def test_64_cpus_of_which_some_are_offline(fresh_guest):
    guest = fresh_guest("x86-6.12", cpus=64)
    guest.set_paranoid(2)
    guest.install("stack_shapes", "-O2", "-pthread")
    guest("for cpu in 1 17 62; do echo 0 >/sys/devices/system/cpu/cpu$cpu/online; done")
    work = "taskset -c 63 stack_shapes recursion 3 1"
    guest(f"ulimit -l 64; cleanperf record -g -F 500 -- {work}", user="nobody")
    (event,) = guest.report("--no-children --sort cpu,symbol")["events"]
    assert share(event, cpu=63, symbol="burn") > 0.5
    assert event["quality"]["lost"] <= 0.005 * event["samples"]
    lines = guest("cleanperf stat -a -A --no-irq -x, -e cpu-clock true").stderr.splitlines()
    assert {line.split(",")[0] for line in lines} == {
        f"CPU{cpu}" for cpu in range(64) if cpu not in (1, 17, 62)
    }
