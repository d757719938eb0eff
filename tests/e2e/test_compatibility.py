"""The table in docs/perf-compatibility.md is true and complete, and perf's one-liners work."""
import collections
import re
import shlex

import pytest

from support import has_perf_6_1, needs_root
from workloads import ROOT


def read_table():
    """Maps each command to the status of each of its flags."""
    table = collections.defaultdict(dict)
    command = None
    text = (ROOT / "docs" / "perf-compatibility.md").read_text()
    for name, status, flags in re.findall(
        r"^\|([^|]*)\| (same|differs|absent) \|([^|]*)", text, re.M
    ):
        command = name.strip(" `") or command
        table[command].update(dict.fromkeys(re.findall("`(.*?)`", flags), status))
    return table


TABLE = read_table()
OTHER_COMMANDS = TABLE.pop("Other commands")


def is_taken(cleanperf, command, flag):
    # The flag may take the first word as its value. The second keeps the command from running.
    message = cleanperf(command, flag, "--zz", "--zz", status=None).stderr
    assert message and f"unknown flag {flag}" not in message and "too short" not in message
    return f"perf's {flag} is not supported" not in message


@pytest.mark.parametrize("command", TABLE)
def test_flags_are_taken_or_refused_as_the_table_says(cleanperf, command):
    flags = TABLE[command]
    wrong = [f for f in flags if is_taken(cleanperf, command, f) == (flags[f] == "absent")]
    assert not wrong


@pytest.mark.parametrize("command", TABLE)
def test_the_table_has_every_flag_of_perf(cleanperf, perf, command):
    if not has_perf_6_1():
        pytest.skip("the table is of perf 6.1")
    usage = perf(command, "-h", status=None)
    options = re.findall(r"^ {4,8}(?=-)(-\w)?(?:, )?(--[\w-]+)?", usage.stdout + usage.stderr, re.M)
    flags = TABLE[command]
    assert options and not [pair for pair in options if (pair[0] or pair[1]) not in flags]
    for letter, name in options:
        if letter and name and name not in flags:
            assert is_taken(cleanperf, command, name) == (flags[letter] != "absent"), name


def test_other_commands_are_refused(cleanperf):
    assert OTHER_COMMANDS
    for command in OTHER_COMMANDS:
        assert f"perf's '{command}' is not supported" in cleanperf(command, status=2).stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["report", "--no-source"], "perf's --no-source is not supported"),
        (["script", "--itrace"], "perf's --itrace is not supported"),
        (["report", "--sym=main"], "--symbols or --symfs"),
        (["report", "old.data"], "with -i"),
        (["record", "-m", "512,128", "true"], "hardware traces"),
    ],
)
def test_other_spellings_are_refused_by_name(cleanperf, arguments, message):
    done = cleanperf(*arguments, status=None)
    assert done.returncode and message in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "-F 999",
        "-f -N -F 999 -e cycles:u --call-graph dwarf,16384",
        "-g --no-call-graph -k mono -m 128",
        "-e '{cpu-clock,page-faults}:S' -z",
        "-e minor-faults -c 1 -d -g",
        pytest.param("-F 999 -ag", marks=needs_root),
        pytest.param("-e context-switches -c 1 -C 0,0 -T -e cpu-clock/freq=999/", marks=needs_root),
    ],
)
def test_one_liners_give_files_that_both_tools_read(cleanperf, perf, program, flags):
    cleanperf("record", *shlex.split(flags), "--", program("spin"), 30)
    fields = ["script", "-G", "-F", "tid,time,ip"]
    ours, theirs = (tool(*fields).stdout.splitlines() for tool in (cleanperf, perf))
    assert len(ours) == len(theirs) > 0


def test_one_liners_that_read(cleanperf, program):
    cleanperf("record", "-g", "--sample-cpu", "--", program("spin"), 30)
    for line in (
        "report --stdio -n -g folded",
        "report --stdio --no-children -g graph,0.5,caller --sort comm,dso,symbol",
        "report -F +period,sample --time 0%-40%,60%-100%",
        "report --hierarchy --dsos=spin",
        "script --header -F comm,pid,tid,cpu,time,event,ip,sym,dso",
        "script -F sw:comm,tid,time,ip,sym --ns --symbols=churn",
        "script -F +srcline,-period --max-stack 2",
    ):
        assert "churn" in cleanperf(*line.split()).stdout, line
