"""Fields, cgroups, command lines, parents and times as sort keys, beside perf where it has them."""
import datetime
import re
from pathlib import Path

import pytest

import support
from support import needs_root

WRITES = "import os\nfor size in [10] * 7 + [5000] * 2: os.write(1, b' ' * size)"


def rows(tool, *flags):
    """Each row's count, by its other cells."""
    text = tool("report", "--stdio", "-n", "--no-children", "-g", "none", "-t", "|", *flags).stdout
    cells = [[cell.strip() for cell in line.split("|")] for line in text.splitlines()]
    return {tuple(row[2:]): int(row[1]) for row in cells if len(row) > 2 and "#" not in row[0]}


@pytest.fixture
def writes(cleanperf):
    support.require_tracepoint("syscalls:sys_enter_write")
    cleanperf("record", "-e", "syscalls:sys_enter_write", "/usr/bin/python3", "-c", WRITES)


@needs_root
def test_a_field_groups_and_weighs(cleanperf, writes):
    assert rows(cleanperf, "-s", "fd,sys_enter_write.count") == {("1", "10"): 7, ("1", "5000"): 2}
    (event,) = cleanperf.report("-s", "count", "--weight-by", "count")["events"]
    assert [(row["count"], row["period"]) for row in event["rows"]] == [(5000, 10000), (10, 70)]
    assert "did you mean 'count'" in cleanperf("report", "-s", "cuont", status=2).stderr
    assert "fd, buf, count" in cleanperf("report", "--weight-by", "size", status=2).stderr


@needs_root
def test_fields_and_the_default_are_perfs(cleanperf, perf):
    cleanperf("record", "-e", "sched:sched_switch", "sh", "-c", "sleep 0.01; sleep 0.01")
    keys = "-s", "prev_comm,next_pid"
    assert rows(cleanperf, *keys) == rows(perf, *keys) != {}
    assert cleanperf("evlist", "--trace-fields").stdout == perf("evlist", "--trace-fields").stdout
    text = cleanperf("report", "--stdio").stdout
    assert "Trace output" in text and re.search(r"% +prev_comm=sleep", text)
    assert "symbol" in cleanperf.report()["events"][0]["rows"][0]


@needs_root
def test_a_kernel_address_in_a_field_has_its_name(cleanperf):
    cleanperf("record", "-e", "kmem:kmalloc", "true")
    assert all(
        re.fullmatch(r"[\w.]+\+0x\w+", site) for (site,) in rows(cleanperf, "-s", "call_site")
    )


@needs_root
def test_top_sorts_by_a_field(cleanperf):
    flags = "--stdio", "-d", 0.2, "--timeout", 700, "-e", "sched:sched_switch"
    assert "swapper/" in cleanperf("top", *flags, "-s", "prev_comm,next_comm").stdout
    assert "next_comm" in cleanperf("top", *flags, "-s", "nxt_comm", status=2).stderr


@needs_root
def test_the_busy_container_has_its_id(cleanperf, perf, program, cgroup):
    scope = cgroup / f"docker-{'0123456789abcdef' * 4}.scope"
    scope.mkdir()
    try:
        inside = f"echo $$ >{scope}/cgroup.procs; exec {program('spin')} 100"
        cleanperf("record", "-a", "--all-cgroups", "sh", "-c", inside)
    finally:
        scope.rmdir()
    spinning = "--irq-in-task", "-c", "spin"
    (path,) = rows(cleanperf, *spinning, "-s", "cgroup").items()
    assert path[0] == (f"/{cgroup.name}/{scope.name}",)
    assert rows(cleanperf, *spinning, "-s", "unit") == {("docker:0123456789ab",): path[1]}
    assert (
        rows(cleanperf, "--irq-in-task", "-s", "cgroup")[path[0]]
        == rows(perf, "-s", "cgroup")[path[0]]
    )


def test_command_lines_only_on_request(cleanperf, program):
    both = "sh", "-c", 'spin=$0; "$spin" $((200 + 1)) & "$spin" $((200 + 2)); wait', program("spin")
    cleanperf("record", *both)
    assert b"spin 201" not in Path("perf.data").read_bytes()
    assert "--command-lines" in cleanperf("report", "-s", "cmdline", status=1).stderr
    cleanperf("record", "--command-lines", *both)
    lines = rows(cleanperf, "-s", "cmdline", "-c", "spin")
    assert {(f"{program('spin')} {steps}",) for steps in (201, 202)} <= set(lines)


@pytest.fixture
def tree(cleanperf, program):
    cleanperf(
        "record", "--call-graph", "fp", "--sample-cpu", program("stack_shapes"), "recursion", 3, 0.3
    )


@pytest.mark.parametrize(
    "flags",
    [
        ("-s", "comm", "-p", "^desc"),
        ("-s", "comm", "-p", "^desc", "-x"),
        ("-s", "socket"),
        ("-s", "time", "--time-quantum", "50ms"),
    ],
    ids=" ".join,
)
def test_small_flags_give_perfs_rows(cleanperf, perf, tree, flags):
    ours, theirs = rows(cleanperf, "--irq-in-task", *flags), rows(perf, *flags)
    if "-p" in flags:  # perf hides the others as soon as there is a pattern.
        ours, theirs = (
            {key: n for key, n in both.items() if "descend" in key} for both in (ours, theirs)
        )
    assert ours == theirs != {}


def test_ignored_callees_go_to_their_caller(cleanperf, tree):
    (whole,) = cleanperf.report("-s", "symbol")["events"]
    (under,) = (row["children_samples"] for row in whole["rows"] if row["symbol"] == "descend")
    collapsed = rows(cleanperf, "-s", "symbol", "--ignore-callees", "^descend$")
    assert collapsed[("[.] descend",)] == under and ("[.] burn",) not in collapsed
    assert "--parent" in cleanperf("report", "-p", "(", status=2).stderr


def test_widths_and_whole_paths(cleanperf, tree, program):
    flags = "report", "--stdio", "-q", "--no-children", "-g", "none", "-s", "dso,symbol"
    assert str(program("stack_shapes")) in cleanperf(*flags, "-v").stdout
    assert re.search(r"%  \S{6}  \[\.\] burn", cleanperf(*flags, "-w", "0,6").stdout)


def test_a_time_of_day_selects_as_seconds_do(cleanperf, tree):
    zone = {"TZ": "XXX-5:30"}
    lines = cleanperf("script", "-F", "tod,time", env=zone).stdout.splitlines()
    day, clock, second = lines[len(lines) // 2].rstrip(": ").split()

    def count(span):
        return cleanperf.report("--time", span, env=zone)["events"][0]["samples"]

    utc = datetime.datetime.fromisoformat(f"{day}T{clock}+05:30").astimezone(datetime.timezone.utc)
    for spelling in clock, f"{day} {clock}", f"{utc:%Y-%m-%dT%H:%M:%S.%f}Z":
        assert count(f"{spelling},") == pytest.approx(count(f"{second},"), abs=1)
    assert 0 < count(f",{clock}") < len(lines)
    assert "times of day" in cleanperf("report", "--time", "25:00,", status=2).stderr
