"""Waiting time, against the times that the program takes of itself."""
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import support
from stacks import parse_folded
from support import needs_root
from workloads import postgres

pytestmark = [pytest.mark.threads, pytest.mark.alone]
FLAGS = ("-O2", "-pthread")  # No frame pointers.


def wall(tool, *flags):
    (event,) = tool.report("--wall", *flags)["events"]
    return event


def seconds(event, field="period", **keys):
    return sum(row[field] for row in event["rows"] if keys.items() <= row.items()) / 1e9


@pytest.fixture(scope="module")
def phases(cleanperf, program, session_dir):
    support.require_bpf()
    path = session_dir / "waits.data"
    done = cleanperf("record", "--off-cpu", "-o", path, program("waits", *FLAGS), 0.4, 4)
    assert "waits are polled" not in done.stderr
    return path, json.loads(done.stdout)


def assert_true_to(tool, truth, tolerance, *flags):
    event = wall(tool, "--irq-in-task", "--sort", "symbol", *flags)
    found = {name: seconds(event, "children_period", symbol=name) for name in truth}
    assert found == pytest.approx(truth, rel=tolerance)


@needs_root
def test_each_function_has_its_own_time(cleanperf, phases):
    assert_true_to(cleanperf, phases[1], 0.2, "-i", phases[0])


@pytest.mark.parametrize("flags", [[], ["-fno-omit-frame-pointer"], ["-O0"]], ids=" ".join)
def test_an_ordinary_user_gets_the_times_and_hears_what_is_absent(unprivileged, program, flags):
    waits = program("waits", *FLAGS, *flags)
    truth = json.loads(unprivileged("record", "--off-cpu", waits, 0.4).stdout)
    assert_true_to(unprivileged, {**truth, "main": sum(truth.values())}, 0.35)
    text = unprivileged("report", "--stdio", "--wall").stdout
    assert "no waker" in text and "too briefly" not in text
    assert seconds(wall(unprivileged, "--sort", "wait"), wait="lock") > 0.3


def test_a_polled_wait_without_a_stack_has_no_address(unprivileged, background, program):
    # The clock is too slow to lend a stack to its time on the run queue.
    loop = "taskset", "-c", 0, program("spin")
    background(*loop, 100_000)
    unprivileged("record", "--off-cpu", "-F", 1, *loop, 100)
    event = wall(unprivileged, "--no-children", "--context", "runnable", "--sort", "symbol")
    assert seconds(event, symbol="[stack not seen]") > 0
    assert not seconds(event, symbol=f"0x{0:016x}")


def test_what_polling_misses_of_brief_threads_is_counted(unprivileged, program):
    done = unprivileged("record", "--off-cpu", program("waits", *FLAGS), "brief", 800)
    missed = sum(map(float, re.findall(r"threads' time \(([\d.]+) s", done.stderr)))
    rows = wall(unprivileged, "--irq-in-task", "--no-children", "--sort", "pid")["rows"]
    of_new_threads = sum(sorted(row["period"] for row in rows)[:-1]) / 1e9
    assert of_new_threads + missed == pytest.approx(float(done.stdout), rel=0.3)


def test_the_kernels_time_is_estimated_where_it_is_not_sampled(unprivileged):
    script = (
        "import os, time\nzero = open('/dev/zero', 'rb', 0); into = bytearray(1 << 20)\n"
        "while time.process_time() < 0.4: zero.readinto(into)\n"
        "def count():\n while time.process_time() < 0.8: sum(range(99999))\n"
        "count(); print(os.times().system)"
    )
    done = unprivileged(
        "record", "--off-cpu", "-e", "cpu-clock:u", "/usr/bin/python3", "-c", script
    )
    event = wall(unprivileged, "--no-children", "--sort", "context,symbol")
    in_kernel = seconds(event, context="kernel", symbol="[kernel, estimated]")
    assert in_kernel == pytest.approx(float(done.stdout), abs=0.1)
    assert in_kernel + seconds(event, context="user") == pytest.approx(0.8, abs=0.1)
    assert "in the kernel is an estimate" in done.stderr


@pytest.mark.parametrize("flags", ["-F 400 -D 400", "-F 400 --switch-output=1s"])
def test_user_time_does_not_pass_for_the_kernels(unprivileged, program, flags):
    looping = f"for n in 1 2; do {program('spin')} 1000 & done; wait"
    unprivileged("record", "--off-cpu", "-e", "cpu-clock:u", *flags.split(), "sh", "-c", looping)
    files = list(Path().glob("perf.data*"))
    events = [wall(unprivileged, "-i", path, "--sort", "context") for path in files]
    # It holds the time of lost samples, and of the interrupts that hit the loops.
    lost = sum(event["quality"]["lost"] for event in events) / 400
    assert files and sum(seconds(event, context="kernel") for event in events) < 0.12 + lost


@needs_root
def test_a_wait_has_its_reason_and_its_waker(cleanperf, phases):
    event = wall(cleanperf, "-i", phases[0], "--sort", "wait,waker,waker_symbol,user_symbol")
    lock = seconds(event, wait="lock", waker_symbol="hold_mutex", user_symbol="take_mutex")
    assert lock == pytest.approx(phases[1]["take_mutex"], rel=0.2)
    assert seconds(event, wait="pipe", waker="waits", waker_symbol="write_pipe") > 0.3
    timers = [
        row["waker"] for row in event["rows"] if row["wait"] == "sleep" and row["period"] > 1e8
    ]
    assert any(re.fullmatch(r"\[(hard|soft)irq:.+\]", waker) for waker in timers)


@needs_root
def test_a_crowded_cpu_is_runnable_and_not_blocked(cleanperf, phases):
    def in_phase(context):
        event = wall(cleanperf, "-i", phases[0], "--context", context, "--sort", "symbol")
        return seconds(event, "children_period", symbol="share_cpu")

    assert in_phase("runnable") > 0.5 * phases[1]["share_cpu"] > 10 * in_phase("blocked")


@needs_root
def test_idle_threads_are_named_and_can_be_left_out(cleanperf, phases):
    keys = "-i", phases[0], "--sort", "user_symbol"
    idle = seconds(wall(cleanperf, *keys), user_symbol="wait_for_work")
    assert idle == pytest.approx(4 * sum(phases[1].values()), rel=0.1)
    assert "--exclude-idle" in cleanperf("report", "--stdio", "--wall", *keys).stdout
    busy = wall(cleanperf, *keys, "--exclude-idle")
    assert not seconds(busy, user_symbol="wait_for_work")
    assert seconds(busy, user_symbol="take_mutex") > 0.3


@needs_root
def test_a_brief_thread_is_not_idle(cleanperf, program):
    cleanperf("record", "--off-cpu", program("waits", *FLAGS), "brief", 100)
    assert wall(cleanperf, "--exclude-idle")["period"] == wall(cleanperf)["period"]


@needs_root
def test_a_time_range_takes_its_part_of_a_long_wait(cleanperf, phases):
    start = float(cleanperf("script", "-i", phases[0], "-F", "time").stdout.split(":")[0])
    span = f"{start + 0.5:.6f},{start + 0.75:.6f}"
    event = wall(cleanperf, "-i", phases[0], "--time", span, "--sort", "user_symbol")
    assert seconds(event, user_symbol="wait_for_work") == pytest.approx(4 * 0.25, rel=0.001)


@needs_root
def test_exports_weigh_waits_by_their_length(cleanperf, phases):
    export = cleanperf.prefix[0], "export", "--wall", "-i", phases[0], "--format"
    total = wall(cleanperf, "-i", phases[0])["period"]
    folded = support.run(*export, "folded").stdout
    assert sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines()) == total
    assert parse_folded(folded)
    threads = json.loads(support.run(*export, "firefox").stdout)["threads"]
    weights = [weight for thread in threads for weight in thread["samples"]["weight"]]
    assert sum(weights) * 1e6 == pytest.approx(total)


@needs_root
def test_perf_reads_the_same_total(cleanperf, perf, phases):
    text = perf("report", "--stdio", "-i", phases[0], "-g", "none", "--sort", "comm").stdout
    theirs = [int(count) for count in re.findall(r"Event count \(approx.\): (\d+)", text)]
    ours = cleanperf.report("-i", phases[0])["events"]
    assert [event["name"] for event in ours[:2]] == ["cpu-clock", "offcpu-time"]
    # perf leaves out an empty event, as kernel-time is where the timers miss nothing.
    assert [event["period"] for event in ours if event["samples"]] == theirs


@pytest.mark.parametrize("who", [pytest.param("cleanperf", marks=needs_root), "unprivileged"])
def test_a_thread_that_is_blocked_throughout(who, request, background):
    tool = request.getfixturevalue(who)
    sleeper = background(*tool.prefix[:-1], "sleep", 60)
    support.wait_until(lambda: "(sleep) S" in Path(f"/proc/{sleeper.pid}/stat").read_text())
    tool("record", "--off-cpu", "-p", sleeper.pid, "--timeout", 600)
    assert seconds(wall(tool, "--sort", "wait"), wait="sleep") == pytest.approx(0.6, rel=0.3)
    sleeper.send_signal(signal.SIGKILL)


@needs_root
def test_the_summary_says_where_the_time_went(cleanperf, program):
    text = cleanperf("profile", "--wall", program("waits", *FLAGS), 0.2, 8).stdout
    assert re.search(r"lock +take_mutex +hold_mutex", text)
    assert re.search(r"Not in the table: \d+ idle threads.*wait_for_work", text)
    assert len(text.splitlines()) <= 24


def test_wall_needs_waits_and_the_quality_line_names_it(cleanperf):
    assert "--wall" in cleanperf("record", "sleep", 0.2).stderr
    assert "record with --off-cpu" in cleanperf("report", "--wall", status=1).stderr
    assert "record with --off-cpu" in cleanperf("report", "--sort", "wait", status=1).stderr


@needs_root
@pytest.mark.skipif(not postgres.PROGRAMS, reason="needs PostgreSQL")
def test_postgresql_waits_for_the_one_row_that_all_update(cleanperf):
    with postgres.server() as server:
        target = "-p", server.pid, "--descendants", "--command-lines"
        cleanperf("record", "--off-cpu", *target, "--", *server.pgbench, "-c", 8, "-T", 2)
    event = wall(cleanperf, "--context", "blocked", "--sort", "symbol,waker")
    assert seconds(event, "children_period", symbol="ProcSleep", waker="postgres") > 1
    lines = {row["cmdline"] for row in wall(cleanperf, "--sort", "cmdline")["rows"]}
    assert {"postgres: checkpointer", "postgres: walwriter"} <= lines


@needs_root
def test_a_tasks_own_softirqs_can_stay_with_it(cleanperf):
    send = "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('127.0.0.1', 0))\n"
    send += "for _ in range(150000): s.sendto(b'x', s.getsockname()); s.recv(1)"
    cleanperf("record", "/usr/bin/python3", "-c", send)
    (event,) = cleanperf.report("--sort", "irq,raised_by")["events"]
    own = sum(row["samples"] for row in event["rows"] if row["raised_by"] == "python3")
    assert support.share(event, irq="NET_RX", raised_by="python3") > 0.05
    (without,) = cleanperf.report("--no-irq")["events"]
    (kept,) = cleanperf.report("--no-irq", "--own-softirq")["events"]
    assert kept["samples"] == without["samples"] + own


def record_on_the_cpus_timers(cleanperf, background, *command):
    """Gives the command's output, and its user and system time."""
    support.require_bpf()
    idlers = "sleep 99 & " * os.cpu_count()
    script = f'{idlers} echo; read _; TIMEFORMAT="%U %S"; time "$@"; kill $(jobs -p)'
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    shell = background("bash", "-c", script, "bash", *command, **pipes)
    shell.stdout.readline()
    flags = "--off-cpu", "--descendants", "-p", shell.pid
    recorder = background(support.BINARY, "record", *flags)
    support.wait_until(Path("perf.data").exists)
    output, times = shell.communicate(b"\n")
    assert recorder.wait(60) == 0
    assert "dummy" in cleanperf("evlist").stdout
    return output, *map(float, times.split()[:2])


@needs_root
def test_a_target_that_could_fill_the_cpus_is_sampled_by_their_timers(
    cleanperf, background, program
):
    spin = program("spin")
    shutil.copy(spin, "stranger")
    background("./stranger", 100_000)
    _, took, _ = record_on_the_cpus_timers(cleanperf, background, spin, 400)
    event = cleanperf.report("--irq-in-task", "--no-children", "--sort", "comm")["events"][0]
    assert {row["comm"] for row in event["rows"]} <= {"spin", "bash", "sleep"}
    assert seconds(event, comm="spin") == pytest.approx(took, rel=0.2)


@needs_root
def test_an_exit_that_frees_much_memory_is_part_of_a_life(cleanperf, background):
    script = (
        "import mmap, os, time\n"
        "kept = mmap.mmap(-1, 512 << 20, mmap.MAP_SHARED | mmap.MAP_POPULATE)\n"
        "print(time.process_time(), flush=True); os._exit(0)"
    )
    command = "/usr/bin/python3", "-c", script
    before, user, system = record_on_the_cpus_timers(cleanperf, background, *command)
    flags = "--irq-in-task", "--context", "task,irq", "--sort", "comm,user_symbol"
    found = seconds(wall(cleanperf, *flags), comm="python3", user_symbol="do_exit")
    assert found == pytest.approx(user + system - float(before), rel=0.4, abs=0.01)


def mapped_and_named(cleanperf):
    flags = "--show-mmap-events", "--show-task-events", "-F", "comm"
    return cleanperf("script", *flags).stdout


@needs_root
@pytest.mark.parametrize("clock", ["cpu-clock", "task-clock"])
def test_a_command_is_recorded_without_its_neighbours(cleanperf, background, program, clock):
    support.require_bpf()
    spin = program("spin")
    shutil.copy(spin, "stranger")
    background("sh", "-c", "while :; do ./stranger 5 >/dev/null; done")
    script = f"TIMEFORMAT=%U; time for _ in 1 2 3 4; do {spin} 100 >/dev/null; done"
    done = cleanperf("record", "-q", "--off-cpu", "-e", clock, "bash", "-c", script)

    assert "stranger" not in mapped_and_named(cleanperf)
    event = wall(cleanperf, "--irq-in-task", "--no-children", "--sort", "comm,dso,context")
    assert {row["comm"] for row in event["rows"]} == {"spin", "bash"}
    took = float(done.stderr.split()[0])
    assert seconds(event, dso="spin", context="user") == pytest.approx(took, rel=0.2)


@needs_root
def test_threads_that_are_born_while_attaching_are_followed(cleanperf, background):
    support.require_bpf()
    script = (
        "import threading, time\nprint(flush=True)\nfor _ in range(100):\n"
        " threading.Thread(target=time.sleep, args=[60], daemon=True).start(); time.sleep(0.01)\n"
        "time.sleep(60)"
    )
    target = background("/usr/bin/python3", "-c", script, stdout=subprocess.PIPE)
    target.stdout.readline()
    cleanperf("record", "--off-cpu", "-p", target.pid, "sleep", 1.5)
    seen = set(cleanperf("script", "-F", "tid").stdout.split())
    assert seen >= set(os.listdir(f"/proc/{target.pid}/task"))


@needs_root
@pytest.mark.parametrize("flags", ["--off-cpu", "-a"])
@pytest.mark.parametrize("microseconds", [70, 110])
def test_a_thread_that_sleeps_often_is_not_in_step_with_the_cpus_timers(
    cleanperf, program, flags, microseconds
):
    truth = cleanperf("record", flags, program("waits", *FLAGS), "paced", microseconds).stdout
    event = cleanperf.report("--no-children", "--sort", "comm,context")["events"][0]
    assert seconds(event, comm="waits", context="user") == pytest.approx(float(truth), rel=0.25)


@needs_root
def test_a_single_timer_on_whole_cpus_comes_with_a_notice(cleanperf):
    def warns(*flags):
        return "fall into step" in cleanperf("record", *flags, "true").stderr

    assert warns("-a", "-e", "cpu-clock", "-c", 250_000)
    assert "give -F" in " ".join(cleanperf.report()["findings"])
    assert warns("-a", "-e", "{cpu-clock,page-faults}") and warns("-a", "-e", "cpu-clock:S")
    assert not warns("-a", "-e", "cpu-clock", "-F", 4000) and not warns("-a", "--off-cpu")
    assert not warns("-a", "-e", "cpu-clock", "-c", 20_000_000)
    assert not warns("-e", "cpu-clock", "-c", 250_000)


@needs_root
def test_turns_too_short_for_the_cpus_timers_are_estimated(cleanperf, program):
    support.require_bpf()
    done = cleanperf("record", "--off-cpu", program("waits", *FLAGS), "paced", 0)
    event = wall(cleanperf, "--irq-in-task", "--sort", "symbol")
    assert seconds(event, "children_period", symbol="main") == pytest.approx(1, rel=0.025)
    assert "short tasks" not in done.stderr


@needs_root
@pytest.mark.parametrize(("rate", "timers"), [(49, 1), (100, 2), (250, 4), (999, 4), (9000, 16)])
def test_slow_clocks_have_several_timers_too(cleanperf, perf, rate, timers):
    cleanperf("record", "-C", 0, "-e", "cpu-clock", "-F", rate, "true")
    header = perf("report", "--header-only").stdout
    assert len(re.search(r"name = cpu-clock.*?id = {(.*?)}", header)[1].split(",")) == timers


@needs_root
def test_the_timers_of_a_cpu_add_up_to_the_rate(cleanperf, perf, program):
    loop = "bash", "-c", f"TIMEFORMAT=%U; time taskset -c 0 timeout 1 {program('spin')} 100000"
    flags = "-q", "-C", 0, "-F", 2000, "--switch-events"
    took = float(cleanperf("record", *flags, "--", *loop, status=124).stderr)
    periods = perf("script", "--comms", "spin", "-F", "period").stdout.split()
    assert set(periods) == {"500000"} and len(periods) == pytest.approx(2000 * took, rel=0.2)
    switches = perf("script", "--show-switch-events", "--ns", "-F", "time").stdout
    ways = "".join(re.findall(r"SWITCH_CPU_WIDE (I|O)", switches))
    assert "IO" in ways and "I" * 8 not in ways  # Not once for each timer.


@needs_root
def test_a_thread_that_io_uring_starts_is_followed(cleanperf, ring_poller):
    used = float(cleanperf("record", "--off-cpu", ring_poller).stdout)
    event = wall(cleanperf, "--irq-in-task", "--sort", "context")
    assert seconds(event, context="kernel") == pytest.approx(used, rel=0.25)
