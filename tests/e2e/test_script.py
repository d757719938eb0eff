"""script, evlist and buildid-list print what perf prints."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import perfdata
import support
from perfdata import CHAIN_USER, Event, Kind
from support import assert_same_lines

# Names in the C library and the kernel have aliases, among which each tool may choose.
OWN_CODE = ("--comms", "calltree", "--dsos", "calltree", "--stop-bt", "main")
USER_ONLY = ("-N", "--user-callchains", "--no-bpf-event")


@pytest.fixture(scope="module")
def tree(program):
    return program("calltree-6-10", "-O1", "-g", "-fno-omit-frame-pointer")


@pytest.fixture(scope="module")
def by_perf(perf, tree, session_dir):
    path = session_dir / "script-by-perf.data"
    extras = ("--sample-cpu", "-k", "monotonic")
    perf("record", *USER_ONLY, *extras, "-g", "-e", "cpu-clock:u", "-o", path, tree, 0.3)
    return path


def assert_as_perf(cleanperf, perf, *arguments):
    support.assert_lines_as_perf(cleanperf(*arguments).stdout, perf(*arguments).stdout)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-G",
        "-F +pid",
        "-F comm,pid,tid,cpu,time,event,ip,sym,dso",
        "-Fsw:-cpu,-period",
        "-F trace: -F comm,tid,time,ip,sym",
        "-G -F +misc,+tod --ns",
        "-G -F ip,srcline",
        "-G -F -cpu,+insn,+insnlen",
        "--max-stack 2 --no-inline",
        "--time 10%/2",
        "--time 0%-10%,30%-40%",
        "-F pid,ip --no-itrace --show-mmap-events --show-task-events",
    ],
)
def test_the_layout_is_perfs(cleanperf, perf, by_perf, flags):
    assert_as_perf(cleanperf, perf, "script", "-i", by_perf, *OWN_CODE, *flags.split())


@pytest.mark.parametrize("flag", ["--reltime", "--deltatime"])
def test_times_are_perfs(cleanperf, perf, by_perf, flag):
    assert_as_perf(cleanperf, perf, "script", "-i", by_perf, "-F", "time", flag)


def test_perf_prints_our_recording_as_we_do(cleanperf, perf, tree):
    cleanperf("record", "--call-graph", "fp", "-e", "cpu-clock:u", "--", tree, 0.2)
    assert_as_perf(cleanperf, perf, "script", *OWN_CODE)


def test_each_counter_of_a_group_is_a_line(cleanperf, perf, tree):
    perf("record", *USER_ONLY, "-o", "perf.data", "-e", "{cpu-clock,task-clock}:Su", tree, 0.1)
    assert_as_perf(cleanperf, perf, "script", *OWN_CODE)
    by_event = re.compile(r"(\S+) stats:\n +SAMPLE events: +(\d+)")
    ours, theirs = (by_event.findall(t("report", "--stats").stdout) for t in (cleanperf, perf))
    assert ours == theirs and len(ours) == 2


def test_a_stack_copy_unwinds_to_perfs_addresses(cleanperf, perf, tree):
    dwarf = ("--call-graph", "dwarf", "-F", 200)
    perf("record", *USER_ONLY, *dwarf, "-o", "perf.data", "-e", "cpu-clock:u", tree, 0.2)
    # perf loses the callers of a few samples, and shows no line that we lack.
    texts = (tool("script", "--no-inline", *OWN_CODE).stdout for tool in (cleanperf, perf))
    ours, theirs = (set(support.comparable_with_perf(text).splitlines()) for text in texts)
    assert any(" main+" in line for line in theirs)
    assert {line for line in theirs if f"({tree})" in line} <= ours


@support.needs("objdump")
def test_a_signal_trampoline_has_its_name(cleanperf, program):
    static = program("named", "-O1", "-static")
    listing = support.run("objdump", "-F", "--disassemble=__restore_rt", static).stdout
    symbol = re.search(r"<__restore_rt> \(File Offset: (\w+)\)", listing)
    if not symbol:
        pytest.skip("this C library has no signal trampoline")
    event = Event(extra=("chain",))
    sample = event.sample(1, chain=[CHAIN_USER, 1, int(symbol[1], 16)])
    Path("perf.data").write_bytes(perfdata.file([event], [event.mmap(static, 0, 1 << 30), sample]))
    assert "__restore_rt" in cleanperf("script").stdout


@support.needs_root
@pytest.mark.parametrize("recorder", ["cleanperf", "perf"])
def test_tracepoint_fields_are_perfs(request, cleanperf, perf, recorder):
    events = "sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_exit"
    if perf("stat", "-e", events, "true", status=None).returncode != 0:
        pytest.skip("this kernel or user has no tracepoints")
    request.getfixturevalue(recorder)("record", "-o", "perf.data", "-e", events, "sleep", 0.01)
    assert_as_perf(cleanperf, perf, "script", "-G", "-F", "tid,time,event,trace")
    assert "prev_comm=sleep" in cleanperf("script").stdout


def test_a_tracepoint_format_that_kills_its_reader_costs_only_the_fields(cleanperf):
    content = support.capture("uprobe.data").read_bytes()
    assert "(" in cleanperf("script", "-F", "trace", "-i", support.capture("uprobe.data")).stdout
    hostile = content.replace(b'"(%lx)", REC->__probe_ip', b'"(%ld)", 1 % 0'.ljust(24))
    assert hostile != content
    Path("perf.data").write_bytes(hostile)
    assert "probe_untitled1:main:" in cleanperf("script").stdout


@pytest.mark.threads
def test_the_output_is_the_same_on_any_number_of_threads(cleanperf):
    event = Event(extra=("chain", "branches"), branch_type=9)
    records = [event.comm(b"app"), event.mmap("/app", 0, 1 << 20)]
    for i in range(12000):
        chain, branches = [CHAIN_USER, i % 97, i % 13], [(i % 5000, i % 7, 2)]
        records.append(
            event.sample(i % 97, time=2 + i * 7919 % 5000, chain=chain, branches=branches)
        )
        if i % 500 == 0:
            records.append(event.mmap(f"/lib{i}", 0, 50, time=i // 3))
    Path("perf.data").write_bytes(perfdata.file([event], records))
    flags = ("script", "-F", "+brstackoff", "--show-mmap-events", "--num-thread")
    alone = cleanperf(*flags, 1).stdout
    assert alone.count("cycles:") == 12000
    for threads in 2, 7:
        assert_same_lines(cleanperf(*flags, threads).stdout, alone)


def test_contexts_are_one_word(cleanperf):
    event = Event()
    samples = [event.sample(0x1000), event.sample(0x1000, misc=5, time=2000)]
    Path("perf.data").write_bytes(perfdata.file([event], samples))
    assert cleanperf("script", "-F", "context,irq").stdout.split() == ["user", "-", "guest", "-"]


def test_names_cannot_break_a_line_or_reach_the_terminal(cleanperf):
    event = Event("a\033[2J\nb")
    records = [event.comm(b"x\ny\033[2J\xff"), event.mmap("/a\nb\033", 0, 100), event.sample(1)]
    Path("perf.data").write_bytes(perfdata.file([event], records))
    lines = cleanperf("script", "--show-task-events", "--show-mmap-events", text=False).stdout
    assert lines.decode().count("\n") == 3
    for command in "script --header", "report -D", "evlist":
        assert "\033" not in cleanperf(*command.split()).stdout


def test_losses_are_told_on_standard_error(cleanperf):
    event = Event()
    lost = event.side_record(Kind.LOST, perfdata.words(event.id, 3))
    Path("perf.data").write_bytes(perfdata.file([event], [event.sample(1), lost]))
    done = cleanperf("script")
    assert "75.0% lost" in done.stderr and len(done.stdout.splitlines()) == 1


ROUND = perfdata.record(Kind.FINISHED_ROUND)


def start_on_a_pipe(background, content, *flags, **options):
    with open("out", "w") as out, open("err", "w") as err:
        options = {"stdin": subprocess.PIPE, "stdout": out, "stderr": err, **options}
        script = background(support.BINARY, "script", "-i", "-", *flags, **options)
    script.stdin.write(content)
    script.stdin.flush()
    return script


def test_a_pipe_is_printed_while_it_runs_and_each_line_once(background):
    event = Event()
    at = {time: event.sample(time, time=time) for time in range(1, 10)}
    start = [event.comm(b"app"), at[3], at[1], ROUND, at[5], at[2], ROUND, at[6][:20]]
    flags = "-F", "ip", "--show-task-events"
    script = start_on_a_pipe(background, perfdata.pipe([event], start), *flags)

    def printed():
        return [line.split()[-1] for line in Path("out").read_text().splitlines()]

    support.wait_until(lambda: printed() == ["app:100/100", "1", "2", "3"])
    # The second 2 breaks the promise of the rounds, as batched samples do.
    script.stdin.write(at[6][20:] + at[4] + at[2] + ROUND)
    script.stdin.close()
    assert script.wait() == 0
    assert printed() == ["app:100/100", *"1232456"]


def test_our_pipe_waits_for_the_names_that_come_last(background):
    event = Event()
    records = [perfdata.note(1, bytes(16)), event.mmap("/gone", 0, 100), event.sample(1)]
    script = start_on_a_pipe(background, perfdata.pipe([event], [*records, ROUND, ROUND]))
    support.wait_until(lambda: "the names of gone" in Path("err").read_text())
    assert not Path("out").read_text()
    script.stdin.close()
    assert script.wait() == 0 and "(/gone)" in Path("out").read_text()


@pytest.mark.parametrize("flags, status", [([], 0), (["-F", "addr"], 1)])
def test_a_running_pipe_is_left_when_it_cannot_be_printed(background, flags, status):
    event = Event()
    content = perfdata.pipe([event], [event.sample(1), ROUND, ROUND])
    reading, writing = os.pipe()
    os.close(reading)
    script = start_on_a_pipe(background, content, *flags, stdout=writing)
    os.close(writing)
    assert script.wait(60) == status
    assert Path("err").read_text().count("cleanperf:") == status
    script.stdin.close()


def test_a_reader_that_leaves_early_is_no_error(by_perf):
    reading, writing = os.pipe()
    os.close(reading)
    done = support.run(support.BINARY, "script", "-i", by_perf, stdout=writing, status=None)
    os.close(writing)
    assert done.returncode in (0, -signal.SIGPIPE) and not done.stderr


@pytest.mark.parametrize(
    "flags, status, message",
    [
        (["-F", "tiem"], 2, "did you mean 'time'"),
        (["-F", "brstackinsn"], 2, "'brstackinsn' is not supported"),
        (["-F", "comm,+ip"], 2, "mixes"),
        (["-F", ""], 2, "empty"),
        (["-F", "addr"], 1, "record with -d"),
        (["-s", "a.py"], 2, "-s"),
        (["--itrace=i0ns"], 2, "--itrace"),
    ],
)
def test_what_cannot_be_printed_is_refused_by_name(cleanperf, by_perf, flags, status, message):
    assert message in cleanperf("script", "-i", by_perf, *flags, status=status).stderr


@pytest.mark.parametrize("name", ["group.data", "hybrid.data", "system-wide-callgraph.data"])
@pytest.mark.parametrize(
    "command", ["evlist", "evlist -g", "evlist -F", "buildid-list", "buildid-list -H"]
)
def test_the_lists_are_perfs(cleanperf, perf, name, command):
    assert_as_perf(cleanperf, perf, *command.split(), "-f", "-i", support.capture(name))


@support.needs("readelf")
def test_our_recording_lists_its_programs_build_id(cleanperf, tree):
    cleanperf("record", "-e", "cpu-clock:u", "--", tree, 0.1)
    build_id = re.search(r"Build ID: (\w+)", support.run("readelf", "-n", tree).stdout)[1]
    assert f"{build_id} {tree}\n" in cleanperf("buildid-list", "--with-hits").stdout
