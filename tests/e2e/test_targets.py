"""Attaching says what it misses, and the advice of the quality line works when it is followed."""
import re
import subprocess
from pathlib import Path

import pytest

import naming
import support
from support import needs_root

pytestmark = pytest.mark.alone

DD = "dd", "if=/dev/zero", "of=/dev/null", "bs=1M"


def findings(cleanperf):
    return " ".join(cleanperf.report()["findings"])


@pytest.fixture
def server(background, program):
    """A parent that only waits, as a database's does, while a grandchild works."""
    script = f"sh -c '{program('spin')} 100000 & echo; wait' & wait"
    parent = background("sh", "-c", script, stdout=subprocess.PIPE)
    parent.stdout.readline()
    return parent.pid


def test_children_that_are_left_out(cleanperf, server):
    done = cleanperf("record", "-p", server, "sleep", 0.3)
    assert "2 running child processes left out" in done.stderr
    assert "--descendants" in findings(cleanperf) and "nothing lost" not in done.stderr
    done = cleanperf("record", "-p", server, "--descendants", "sleep", 0.3)
    assert "left out" not in done.stderr
    assert naming.hottest(naming.symbols(cleanperf)) == "churn"


def test_counting_descendants(cleanperf, server):
    def milliseconds(*flags):
        done = cleanperf("stat", "-e", "task-clock", "-p", server, *flags, "sleep", 0.3)
        value = re.search(r"([\d.]+) msec", done.stderr)
        return float(value[1]) if value else 0, done.stderr

    alone, messages = milliseconds()
    assert alone < 5 and "--descendants" in messages
    assert milliseconds("--descendants")[0] > 20


def test_an_ordinary_user_attaches_to_kernel_work(unprivileged, background):
    worker = background(*unprivileged.prefix[:-1], *DD)
    support.wait_until(lambda: Path(f"/proc/{worker.pid}/comm").read_text() == "dd\n")
    done = unprivileged("record", "-p", worker.pid, "sleep", 0.6)
    assert re.search(r"samples miss .* of the CPU time .*in the kernel", done.stderr)


def test_attaching_to_a_process_that_waits(cleanperf, background):
    done = cleanperf("record", "-p", background("sleep", 60).pid, "sleep", 0.4)
    assert re.search(r"samples miss .* of the wall time", done.stderr)


@support.needs_two_cpus
@pytest.mark.parametrize("flags", [[], ["--off-cpu"]], ids=" ".join)
def test_time_on_other_cpus_is_blamed_on_the_cpu_list(cleanperf, background, program, flags):
    loop = background("taskset", "-c", 1, program("spin"), 100_000)
    recording = *flags, "-p", loop.pid, "sleep", 0.5
    done = cleanperf("record", "-C", 0, *recording)
    assert re.search(r"samples miss .* of the CPU time .*; leave out -C\)", done.stderr)
    assert "of the CPU time" not in cleanperf("record", *recording).stderr


def follow(tool, advice, before, command, flags=()):
    """Records, and then again with the flags that the quality line names. Returns the two lines."""
    first = tool("record", *flags, *command).stderr
    assert before in first
    words = re.search(advice, first)[1].split()
    return first, tool("record", *flags, *words, *command).stderr


def test_advice_on_waiting_for_an_ordinary_user(unprivileged):
    follow(unprivileged, r"see where with ([^)]+)\)", "wall time", ["sleep", 0.3])
    assert "nanosleep" in unprivileged("export", "--wall", "--format", "folded").stdout


@needs_root
def test_advice_on_waiting_for_root(cleanperf):
    follow(cleanperf, r"see where with ([^)]+)\)", "wall time", ["sleep", 0.3])
    assert "nanosleep" in cleanperf("export", "--wall", "--format", "folded").stdout


@needs_root
def test_advice_on_deep_stacks(cleanperf, program):
    def command(depth):
        return [program("stack_shapes", "-O2", "-DFRAME_SIZE=1024"), "recursion", depth]

    _, after = follow(cleanperf, r"try (--call-graph [\w,]+)", "stacks cut", command(54), ["-g"])
    assert "stacks cut" not in after
    _, after = follow(cleanperf, r"try (--call-graph [\w,]+)", "stacks cut", command(100), ["-g"])
    flag = re.search(r"build with ([-\w]+)", after)[1]
    rebuilt = program("stack_shapes", "-O2", "-DFRAME_SIZE=1024", flag)
    assert "stacks cut" not in cleanperf("record", "-g", rebuilt, "recursion", 100).stderr


@naming.x86_only
def test_a_cut_in_generated_code_is_not_blamed_on_depth(cleanperf, program):
    done = cleanperf("record", "-g", program("named_jit"), "tables", "generated", 200)
    assert "65528" not in done.stderr


def test_advice_on_a_ring_that_cannot_hold_the_copy(cleanperf, program):
    flags = "record", "--call-graph", "dwarf,65528"
    refusal = cleanperf(*flags, "-m", 1, "true", status=125).stderr
    size = re.search(r"give -m (\w+)", refusal)[1]
    cleanperf(*flags, "-m", size, program("spin"), 30)
    assert cleanperf.report()["events"][0]["samples"] > 20


def test_a_second_recorder_at_the_limit_on_locked_memory(unprivileged, background, program):
    limited = unprivileged.under("prlimit", "--memlock=0")
    script = "touch started; sleep 60"
    background(*limited.prefix, "record", "-g", "-o", "first.data", "sh", "-c", script)
    support.wait_until(Path("started").exists)
    done = limited("record", "-g", program("spin"), 30, status=None)
    assert "smaller -m" not in done.stderr
    if done.returncode:
        assert "ulimit -l" in done.stderr
        unprivileged("record", "-g", program("spin"), 30)


def test_rings_in_a_user_namespace(unprivileged, program):
    naming.require_namespaces("-Ur")
    *as_user, binary = unprivileged.prefix
    tool = support.Tool("prlimit", "--memlock=524288", *as_user, "unshare", "-Ur", binary)
    if support.run(*tool.prefix[:-1], "true", status=None).returncode:
        pytest.skip("an ordinary user cannot create a user namespace")
    tool("record", "-g", program("spin"), 300)
    quality = unprivileged.report()["events"][0]["quality"]
    assert quality["lost"] - quality["skipped"] < 0.2 * quality["recorded"]


@needs_root
def test_an_event_about_a_task_stays_with_it(cleanperf, program):
    cleanperf("record", "-e", "sched:sched_stat_runtime", program("spin"), 100)
    lines = cleanperf("script", "-F", "comm,trace").stdout.splitlines()
    tasks = {line.split()[0] for line in lines if "comm=spin" in line}
    # The event also fires in a task that wakes another onto its CPU, and then names that task.
    assert "spin" in tasks and not [task for task in tasks if task.startswith("[")]


@needs_root
def test_a_tracepoint_names_its_interrupt(cleanperf, program):
    cleanperf("record", "-a", "-e", "irq:softirq_entry", program("spin"), 100)
    named = re.findall(r"action=(\w+)", cleanperf("script", "-F", "trace").stdout)
    rows = cleanperf.report("--sort", "irq")["events"][0]["rows"]
    assert named and {row["irq"]: row["samples"] for row in rows} == {
        name: named.count(name) for name in named
    }


@needs_root
def test_a_command_whose_samples_are_all_interrupts(cleanperf):
    script = "for i in 1 2 3; do echo >/dev/udp/127.0.0.1/9; done"
    cleanperf("record", "-e", "net:netif_receive_skb", "bash", "-c", script)
    assert "--irq-in-task" in cleanperf("script", "-c", "bash", status=None).stderr
    assert "netif_receive_skb" in cleanperf("script", "-c", "bash", "--irq-in-task").stdout


def test_perf_prints_a_plain_recording_a_sample_to_a_line(cleanperf, perf):
    cleanperf("record", *DD, "count=2000")
    lines = perf("script", "-F", "ip,sym").stdout.splitlines()
    assert len(lines) == cleanperf.report()["events"][0]["samples"]
