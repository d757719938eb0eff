"""stat --no-irq and --context. How close the result comes to a quiet run is the benchmark's job."""
import json
import os
import sys
import time
from pathlib import Path

import pytest

import support

pytestmark = pytest.mark.alone

PARTS = ("task", "idle", "hardirq", "softirq", "tasklet", "nmi", "entry-estimate")
# A tracepoint is a counter whose right value is known.
GETPPID = "syscalls:sys_enter_getppid"


@pytest.fixture(scope="module", autouse=True)
def bpf():
    support.require_bpf()


@pytest.fixture
def getppid():
    support.require_tracepoint(GETPPID)
    return GETPPID


def stat(tool, *arguments):
    tool("stat", "--json", "-o", "counts.json", *arguments)
    return [json.loads(line) for line in Path("counts.json").read_text().splitlines()]


def test_the_parts_of_a_flood_are_named(cleanperf, under_interrupts, program):
    flooded = cleanperf.under(under_interrupts)
    clock, faults = stat(flooded, "--no-irq", "-r3", "-e", "task-clock,faults", program("spin"), 60)
    assert float(clock["counter-value"]) == pytest.approx(clock["task"], abs=1e-5)
    assert all(0 < kept < whole for kept, whole in zip(clock["runs"], clock["raw-runs"]))
    assert clock["entry-estimate"] > 0
    softirqs = {hit["irq"]: hit for hit in clock["by-interrupt"] if hit["context"] == "softirq"}
    assert softirqs["NET_RX"]["count"] > 0
    assert sum(hit["cost"] for hit in softirqs.values()) == pytest.approx(
        clock["softirq"], rel=0.01
    )
    assert faults["runs"] == faults["raw-runs"]


def test_context_keeps_the_named_part(cleanperf, program):
    (row,) = stat(cleanperf, "--context", "irq", "-e", "task-clock", program("spin"), 60)
    assert 0 < row["runs"][0] == pytest.approx(row["raw-runs"][0] - row["task"])


def test_text_shows_the_raw_count_each_part_and_the_interrupts(cleanperf, program):
    text = cleanperf(
        "stat", "--no-irq", "-r2", "-e", "task-clock,duration_time", program("spin")
    ).stderr
    for expected in ("without interrupts", " raw\n", "less hardirq", "hardirq:", "cannot be split"):
        assert expected in text
    assert "(estimate, +- " in text
    assert "of it task" not in text


def test_threads_children_sleeps_and_migrations_count_exactly(
    cleanperf, program, getppid, background
):
    background("sh", "-c", 'while "$0"; do :; done', program("roam"))
    (plain,) = stat(cleanperf, "-e", getppid, program("roam"))
    (split,) = stat(cleanperf, "--no-irq", "-r2", "-e", getppid, program("roam"))
    assert plain["runs"] == [6000]
    assert split["raw-runs"] == split["runs"] == [6000, 6000]
    (alone,) = stat(cleanperf, "--no-irq", "-i", "-e", getppid, program("roam"))
    assert alone["runs"] == [1000]


def test_a_thread_that_io_uring_starts_is_counted(cleanperf, ring_poller):
    (split,) = stat(cleanperf, "--no-irq", "-e", "task-clock", ring_poller)
    (plain,) = stat(cleanperf, "-e", "task-clock", ring_poller)
    assert split["runs"] == pytest.approx(plain["runs"], rel=0.4)


def test_a_tasks_own_events_lose_nothing_to_a_flood_or_a_rival(
    cleanperf, under_interrupts, program, getppid, background
):
    background("taskset", "-c", 1, program("spin"), 10**6)
    flags = ["--no-irq", "-e", "raw_syscalls:sys_enter"]
    (calls,) = stat(cleanperf.under(under_interrupts), *flags, program("spin"))
    assert calls["interrupts"] > 0 and calls["runs"] == calls["raw-runs"] != [0]


def test_a_rival_woken_from_another_cpu_is_no_cost_of_interrupts(
    cleanperf, under_interrupts, program, getppid, background
):
    # Under lazy preemption, the reader takes the CPU at a system call, with no interrupt.
    writer = "import os, time\nwhile True: time.sleep(5e-5); os.write(1, b'x')"
    pipeline = 'taskset -c 0 "$0" -c "$1" | taskset -c 1 cat >/dev/null'
    background("sh", "-c", pipeline, sys.executable, writer)
    flags = ["--no-irq", "-r20", "-e", "raw_syscalls:sys_enter"]
    (calls,) = stat(cleanperf.under(under_interrupts), *flags, program("spin"), 10)
    assert calls["interrupts"] > 0 and calls["runs"] == calls["raw-runs"]


def test_the_raw_clock_is_the_kernels_on_a_contended_cpu(cleanperf, program, background):
    cpu = min(os.sched_getaffinity(0))
    background("taskset", "-c", cpu, program("spin"), 10**6)
    pinned = cleanperf.under("taskset", "-c", cpu)
    clock, faults = stat(pinned, "--no-irq", "-e", "task-clock,faults", program("spin"), 200)
    kernels = pytest.approx(faults["event-runtime"] / 1e6, rel=0.1)
    if clock["unseen-slices"]:
        assert clock["raw-runs"][0] < kernels.expected
    else:
        assert clock["raw-runs"][0] == kernels


def test_follows_its_workload_inside_a_pid_namespace(cleanperf, program, getppid):
    inside = cleanperf.under("unshare", "--pid", "--fork", "--mount-proc")
    assert stat(inside, "--no-irq", "-e", getppid, program("roam"))[0]["runs"] == [6000]


def test_follows_a_cgroup(cleanperf, program, getppid, cgroup):
    script = f'"$0"; echo $$ >{cgroup}/cgroup.procs; sleep 0.01; exec "$0"'
    flags = ["--no-irq", "-e", getppid, "-G", cgroup.name]
    assert stat(cleanperf, *flags, "sh", "-c", script, program("roam"))[0]["runs"] == [6000]


def test_follows_a_running_process(cleanperf, program, getppid, background):
    os.mkfifo("go")
    script = 'touch ready; read -r _ <go; "$0"; touch done'
    pid = background("sh", "-c", script, program("roam")).pid
    support.wait_until(Path("ready").exists)
    release = ["sh", "-c", "echo >go; until test -e done; do sleep 0.01; done"]
    (row,) = stat(cleanperf, "--no-irq", "-e", getppid, "-p", pid, *release)
    assert row["runs"] == [6000]


def test_a_sleeping_task_is_not_billed_for_the_wait(cleanperf):
    clock, elapsed = stat(cleanperf, "--no-irq", "-e", "task-clock,duration_time", "sleep", 0.5)
    assert 0 < clock["raw-runs"][0] < elapsed["runs"][0] / 1e6 - 450
    assert (clock["filtered"], elapsed["filtered"]) == (True, False)


def test_each_cpu_splits_into_task_idle_and_interrupts(cleanperf):
    began = time.monotonic()
    rows = stat(cleanperf, "--no-irq", "-a", "-A", "-e", "cpu-clock", "sleep", 0.1)
    elapsed_ms = 1000 * (time.monotonic() - began)
    assert len(rows) == os.cpu_count()
    for row in rows:
        assert 100 <= sum(row[part] for part in PARTS) <= elapsed_ms
        assert min(row[part] for part in PARTS) >= 0
