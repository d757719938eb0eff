"""What `record` samples, the file that it leaves, and how it ends."""
import collections
import os
import re
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from support import HAS_PMU, needs_root, needs_two_cpus, run, share, wait_until

KERNEL_START = 1 << 63


def only_event(cleanperf, *arguments):
    (event,) = [event for event in cleanperf.report(*arguments)["events"] if event["samples"]]
    return event


def user_stacks(tool, *flags):
    """Counts the samples of perf.data by thread and by the names of their user frames."""
    done = tool("script", "-F", "tid,ip,sym", "--no-inline", *flags)
    stacks = collections.Counter()
    for sample in done.stdout.strip("\n").split("\n\n"):
        tid, *lines = sample.split("\n")
        frames = [line.split(None, 1) for line in lines]
        names = [name for address, name in frames if int(address, 16) < KERNEL_START]
        ours = [name for name in names if re.fullmatch(r"main|f\d+_\d+", name)]
        stacks[tid.strip(), tuple(ours)] += 1
    return stacks


def has_samples(cleanperf):
    done = cleanperf("script", "-F", "tid", status=None)
    return done.returncode == 0 and done.stdout.strip()


@pytest.mark.parametrize(
    "recorder, flags",
    [
        ("cleanperf", ["--call-graph", "fp"]),
        ("cleanperf", ["-g"]),
        ("cleanperf", ["-g", "-z"]),
        ("cleanperf", ["--call-graph", "fp", "-e", "task-clock"]),
        ("perf", ["-g", "-N", "--user-callchains"]),
    ],
)
def test_perf_and_cleanperf_see_the_same_stacks(request, cleanperf, perf, program, recorder, flags):
    tree = program("calltree-8-10", "-O1", "-g", "-fno-omit-frame-pointer")
    output_and_event = ["-o", "perf.data", "-e", "cpu-clock:u"]
    request.getfixturevalue(recorder)("record", *output_and_event, *flags, "--", tree, 0.2)
    ours = user_stacks(cleanperf, "--irq-in-task")
    assert sum(ours.values()) > 400 and len(ours) > 20
    assert ours == user_stacks(perf)
    assert perf("report", "--stdio", "--no-children", "-g", "none").stderr == ""


def test_perf_shows_the_function_of_a_flat_recording(cleanperf, perf, program):
    cleanperf("record", "--", program("spin"), 50)
    lines = perf("script", "-F", "ip,sym").stdout
    assert lines.count("churn") == sum(
        row["samples"] for row in only_event(cleanperf)["rows"] if row["symbol"] == "churn"
    )


def test_perf_unwinds_raw_stacks(cleanperf, perf, program):
    cleanperf("record", "-g", "--raw-stacks", "--", program("calltree-8-10", "-O1", "-g"), 0.1)
    for tool in perf, cleanperf:
        stacks = user_stacks(tool)
        whole = sum(count for (_, names), count in stacks.items() if names.count("main") == 1)
        assert whole > 0.9 * sum(stacks.values())


def test_a_pipe_carries_the_recording_and_not_the_workloads_output(cleanperf, perf, program):
    script = f"echo hello; exec {program('spin')} 50"
    done = cleanperf("record", "-o", "-", "--", "sh", "-c", script, text=False)
    assert b"hello\n" in done.stderr and not Path("perf.data").exists()
    Path("stream").write_bytes(done.stdout)
    event = only_event(cleanperf, "-i", "stream")
    assert share(event, symbol="churn") > 0.7
    theirs = perf("script", "-i", "-", "-G", "-F", "tid,ip", input=done.stdout, text=False)
    assert len(theirs.stdout.splitlines()) == event["samples"]


def test_data_goes_down_a_pipe_only_on_request(cleanperf, program):
    script = f"echo hello; exec {program('spin')} 20"
    assert cleanperf("record", "sh", "-c", script).stdout == "hello\n"
    assert only_event(cleanperf)["samples"] > 0


def test_the_file_is_private_and_the_previous_one_is_kept(cleanperf):
    cleanperf("record", "--", "true", umask=0)
    first = Path("perf.data").read_bytes()
    cleanperf("record", "--", "true")
    assert Path("perf.data.old").read_bytes() == first
    assert stat.S_IMODE(os.stat("perf.data.old").st_mode) == 0o600


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["no-such-program"], 127, "no-such-program"),
        (["/etc/passwd"], 126, "Permission denied"),
        (["-e", "cpu-clok", "true"], 125, "cpu-clock"),
        (["-p", "2147483000"], 125, "no process 2147483000"),
        (["-p", "firefox"], 125, "pgrep"),
        (["-u", "no-such-user"], 125, "no user"),
        pytest.param(["-G", "no-such-cgroup", "true"], 125, "cgroup", marks=needs_root),
        (["-C", "4000", "true"], 125, "4000"),
        (["--tail-synthesize", "true"], 125, "--tail-synthesize"),
        (["--context", "sofirq", "true"], 125, "softirq"),
        (["--read", "cs", "--counter-read-interval", "0.5", "true"], 125, "1 ms"),
        (["--read", "no_such_pmu/x/", "true"], 125, "no_such_pmu"),
        (["--switch-output", "-o", "-", "true"], 125, "--switch-output"),
        (["-D", "-1", "true"], 125, "--control"),
        (["-D", "30-40,10-20", "true"], 125, "rising"),
        (["--raw-stacks", "true"], 125, "-g"),
        (["-m", "lots", "true"], 125, "lots"),
    ],
)
def test_a_refusal_names_its_cause_and_spares_the_old_file(cleanperf, arguments, status, message):
    Path("perf.data").write_text("precious")
    assert message in cleanperf("record", *arguments, status=status).stderr
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_text() == "precious"


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_status_is_the_workloads(cleanperf, script, status):
    cleanperf("record", "--", "sh", "-c", script, status=status)
    assert cleanperf.report()["complete"]


def test_the_workload_starts_as_it_would_without_us(cleanperf):
    probe = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; nice; ls /dev/fd"]
    limit = ["prlimit", "--nofile=512:"]
    assert cleanperf.under(*limit)("record", "--", *probe).stdout == run(*limit, *probe).stdout


def test_quiet_prints_nothing(cleanperf):
    assert cleanperf("record", "-q", "--", "true").stderr == ""


@pytest.mark.threads
def test_threads_and_children_are_followed(cleanperf, program):
    script = f"{program('spin')} 50; {program('crowd', '-O2', '-pthread')} 3 0.3"
    cleanperf("record", "-g", "--read", "page-faults", "--", "sh", "-c", script)
    event = only_event(cleanperf, "--no-children")
    assert share(event, comm="spin", symbol="churn") > 0.05
    assert share(event, comm="crowd", symbol="toil") > 0.05
    cleanperf("record", "--no-inherit", "--", "sh", "-c", script + "; :")
    assert "churn" not in cleanperf("script").stdout


@pytest.mark.parametrize("flag, thread_count", [("-p", 3), ("-t", 1)])
def test_attaching(cleanperf, program, background, flag, thread_count):
    crowd = background(program("crowd", "-O2", "-pthread"), 3, 30)
    wait_until(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == 4)
    worker = next(tid for tid in os.listdir(f"/proc/{crowd.pid}/task") if int(tid) != crowd.pid)
    target = crowd.pid if flag == "-p" else worker
    cleanperf("record", "-g", flag, f"{target},{target}", "--", "sleep", 0.3)
    assert share(only_event(cleanperf, "--no-children"), comm="crowd", symbol="toil") > 0.7
    assert len(set(cleanperf("script", "-F", "tid").stdout.split())) == thread_count


def test_attaching_ends_with_the_target(cleanperf, program, background):
    spin = background("sh", "-c", f"sleep 0.3; exec {program('spin')} 200")
    cleanperf("record", "-p", spin.pid, timeout=30)
    assert share(only_event(cleanperf), symbol="churn") > 0.7


@needs_root
def test_a_users_processes(cleanperf, program, background):
    user = 61234
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    spin = background(*become, program("spin"), 100000)
    wait_until(lambda: Path(f"/proc/{spin.pid}/comm").read_text() == "spin\n")
    cleanperf("record", "-u", user, "--timeout", 300)
    assert share(only_event(cleanperf), symbol="churn") > 0.7


@needs_root
@needs_two_cpus
def test_chosen_cpus(cleanperf, program, background):
    background("taskset", "-c", 1, program("spin"), 100000)
    cleanperf("record", "-C", 1, "--", "sleep", 0.3)
    assert set(cleanperf("script", "-F", "cpu").stdout.split()) == {"[001]"}
    assert share(only_event(cleanperf), comm="spin", symbol="churn") > 0


@needs_root
def test_a_cgroup(cleanperf, program, background):
    root = run("findmnt", "-nt", "cgroup2", "-o", "TARGET", status=None).stdout.split()
    if not root or not os.access(root[0], os.W_OK):
        pytest.skip("needs a writable cgroup2")
    group = Path(root[0]) / f"cleanperf-test-{os.getpid()}"
    group.mkdir()
    inside = background(program("spin"), 100000)
    background(program("spin"), 100000)
    try:
        (group / "cgroup.procs").write_text(str(inside.pid))
        cleanperf("record", "-a", "-G", group.name, "--", "sleep", 0.3)
    finally:
        inside.kill()
        inside.wait()
        group.rmdir()
    pids = cleanperf("script", "-F", "pid").stdout.split()
    assert pids.count(str(inside.pid)) > 0.95 * len(pids) > 0


@needs_root
def test_a_filtered_tracepoint(cleanperf, perf):
    script = "for size in 1 77 77 300; do head -c $size /dev/zero; done >/dev/null"
    event = ["-e", "syscalls:sys_enter_write", "--filter", "count == 77"]
    cleanperf("record", *event, "--", "sh", "-c", script)
    for tool in cleanperf, perf:
        lines = tool("script").stdout.splitlines()
        assert len(lines) == 2 and all(re.search("count(: 0x0+4d|=77)", line) for line in lines)


@needs_root
def test_our_own_hits_can_be_left_out(cleanperf):
    event = ["-a", "-e", "syscalls:sys_enter_poll", "--filter", "nfds > 1"]
    for flags, seen in ([], True), (["--exclude-perf"], False):
        cleanperf("record", *event, *flags, "--", "sleep", 0.2)
        assert ("cleanperf" in cleanperf("script", "-F", "comm").stdout.split()) == seen


def test_perf_can_slice_our_recording_by_percent(cleanperf, perf, program):
    cleanperf("record", "--", program("spin"), 50)
    half = perf("script", "-F", "tid", "--time", "0%-50%").stdout.split()
    assert 0 < len(half) < only_event(cleanperf)["samples"]


def test_switch_events(cleanperf):
    cleanperf("record", "--switch-events", "--", "sleep", 0.05)
    assert "SWITCH" in cleanperf("report", "--stats").stdout


def test_unprivileged_recording_is_user_level_and_says_so(unprivileged, program):
    done = unprivileged("record", "-g", "--", program("spin", "-O2"), 100)
    assert "perf_event_paranoid" in done.stderr
    event = only_event(unprivileged, "--children")
    assert event["name"].endswith(":u")
    main = next(row for row in event["rows"] if row["symbol"] == "main")
    assert main["children_period"] > 0.9 * event["period"]


def test_a_priority_that_is_not_granted_is_refused(unprivileged):
    done = unprivileged.under("prlimit", "--rtprio=0")("record", "-r", 5, "true", status=125)
    assert "real-time priority 5" in done.stderr


@needs_root
def test_a_setuid_command_gets_a_notice(unprivileged):
    os.chmod(shutil.copy("/bin/true", "."), 0o4755)
    assert "is setuid" in unprivileged("record", "./true").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_cleanly(cleanperf, program, background, number):
    recorder = background(*cleanperf.prefix, "record", "--", program("spin"), 100000)
    wait_until(lambda: has_samples(cleanperf))
    recorder.send_signal(number)
    assert recorder.wait(30) in (128 + number, 128 + signal.SIGTERM)
    assert cleanperf.report()["complete"]


def test_the_file_is_finished_before_a_stubborn_workload_ends(cleanperf, program, background):
    script = f"trap '' INT TERM; exec {program('spin')} 100000"
    recorder = background(*cleanperf.prefix, "record", "sh", "-c", script, stderr=subprocess.PIPE)
    wait_until(lambda: has_samples(cleanperf))
    recorder.terminate()
    assert any(b"waiting for the command" in line for line in recorder.stderr)
    assert cleanperf.report()["complete"]
    recorder.terminate()
    assert recorder.wait(30) == 128 + signal.SIGKILL


def test_time_that_samples_miss_is_shown(cleanperf):
    assert "of the wall time" in cleanperf("record", "--", "sleep", 0.3).stderr


@pytest.mark.skipif(HAS_PMU, reason="needs a machine without a cycle counter")
def test_precise_cycles_fall_back_to_a_timer_with_a_notice(cleanperf, program):
    done = cleanperf("record", "-e", "cycles:pp", "--", program("spin"), 20)
    assert "no cycle counter" in done.stderr
    assert cleanperf.report()["events"][0]["name"].startswith("cpu-clock")
