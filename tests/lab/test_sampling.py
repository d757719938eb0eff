"""Sampling on a real PMU driver, and arm64 as a platform."""
import pytest

from lab.downloads import KERNELS
from support import share


def folded(guest, arguments=""):
    lines = guest(f"cleanperf export --format folded {arguments}").stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def test_cycles_is_the_default_and_attributes_three_to_one(guest):
    guest.install("three_to_one")
    assert "cpu-clock" not in guest("cleanperf record -- three_to_one").stderr
    (event,) = guest.report()["events"]
    assert event["name"].startswith("cycles")
    heavy, light = share(event, symbol="heavy"), share(event, symbol="light")
    assert heavy + light > 0.9
    assert heavy / (heavy + light) == pytest.approx(0.75, abs=0.01)


def test_perf_reads_our_recording(guest):
    guest.install("three_to_one")
    guest("cleanperf record -e cycles:u -c 100003 -- three_to_one")
    (event,) = guest.report()["events"]
    symbols = guest("perf script -f -F ip,sym").stdout.split()
    assert symbols.count("heavy") == round(share(event, symbol="heavy") * event["samples"]) > 1000


def test_a_group_is_read_at_its_leaders_samples(guest):
    guest.install("three_to_one")
    guest("cleanperf record -e '{cycles:u,instructions:u}:S' -c 100003 -- three_to_one")
    cycles, instructions = guest.report()["events"]
    # The emulator retires one instruction a cycle.
    assert instructions["period"] == pytest.approx(cycles["period"], rel=0.001)
    assert share(instructions, symbol="heavy") == pytest.approx(0.75, abs=0.01)


def test_a_group_larger_than_the_pmu_is_refused_before_the_workload(guest):
    group = ",".join(["instructions:u"] * 8)
    refused = guest(f"cleanperf record -e '{{{group}}}' -- touch ran", status=125)
    assert "group" in refused.stderr
    guest("test ! -e ran")


def test_multiplexed_events_each_attribute_three_to_one(guest):
    guest.install("three_to_one")
    events = ",".join(f"cycles/name=copy{number}/u" for number in range(12))
    recorded = guest(f"cleanperf record -e {events} -c 200003 -- three_to_one")
    assert "events multiplexed" in recorded.stderr
    events = guest.report()["events"]
    assert len(events) == 12
    heavy = [share(event, symbol="heavy") for event in events]
    assert sum(heavy) / 12 == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_stacks_are_whole_without_frame_pointers(guest, user):
    guest.install("three_to_one", "-O2", "-fomit-frame-pointer")
    guest("cleanperf record -g -e cycles:u -c 400009 -- three_to_one", user=user)
    stacks = folded(guest, "-f")
    whole = sum(n for stack, n in stacks.items() if ";_start;" in stack and ";main;work;" in stack)
    assert whole / sum(stacks.values()) > 0.98


def test_contexts_come_from_arm64_callchains(guest):
    # Each datagram to a closed loopback port is received in a softirq, under the sender's call.
    guest.install("flood")
    guest("cleanperf record -g -e cycles -c 1000003 --timeout 300 -- flood 1", status=None)
    (event,) = guest.report("--sort context,irq --no-children")["events"]
    assert share(event, context="softirq", irq="NET_RX") > 0.1
    assert share(event, context="kernel") > 0.1
    assert share(event, context="unknown") == 0
    assert not [
        stack for stack in folded(guest) if stack.startswith("flood;") and "ip_rcv" in stack
    ]


@pytest.mark.parametrize("kernel", [name for name in KERNELS if "x86" not in name])
def test_a_cpu_going_offline_loses_nothing_recorded(fresh_guest, kernel):
    guest = fresh_guest(kernel, cpus=2)
    guest.install("three_to_one")
    guest.install("spin")
    steps = "taskset -c 1 three_to_one; echo 0 >/sys/devices/system/cpu/cpu1/online; spin 30"
    recorded = guest(f"cleanperf record -a -e cpu-clock -F 1000 -- sh -c '{steps}'")
    assert "CPU 1" in recorded.stderr and "offline" in recorded.stderr
    report = guest.report("--sort cpu,symbol")
    assert report["complete"]
    assert share(report["events"][0], cpu=1, symbol="heavy") > 0
    assert share(report["events"][0], cpu=0, symbol="churn") > 0
