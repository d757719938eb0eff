"""diff of recordings. How often it errs on real runs is the benchmark's job."""
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import perfdata
import support
from synthetic import SECOND, Recording

RECEIVE = "asm_common_interrupt;handle_softirqs;net_rx_action"
USUAL = {"main;parse": 3000, "main;solve": 2000, "main;print": 1000}


def write(path, stacks, lost=0, start=1, **attr):
    recording = Recording(**attr)
    for function in f"main;parse;solve;print;fresh;{RECEIVE};a<b>&c".split(";"):
        recording.address(function)
    for second, (stack, count) in enumerate(stacks.items(), start):
        recording.sample(stack, count, time=second * SECOND)
    if lost:
        body = perfdata.words(recording.event.id, lost)
        recording.records.append(recording.event.side_record(perfdata.Kind.LOST, body))
    recording.write()
    os.renames("perf.data", path)
    return path


@pytest.fixture
def diff(cleanperf):
    return support.Tool(*cleanperf.prefix, "diff", "--kallsyms", "kallsyms")


def rows(diff, *arguments):
    (event,) = diff.json("--json", *arguments)["events"]
    return {"total": event["total"], **{row["symbol"]: row for row in event["rows"]}}


def flagged(diff, *arguments):
    return {name for name, row in rows(diff, *arguments).items() if row["significant"]}


def test_a_slower_function_leaves_the_others_unchanged(diff):
    files = write("a", USUAL), write("b", {**USUAL, "main;solve": 6000})
    found = rows(diff, *files)
    assert (found["solve"]["change"], found["solve"]["change_percent"]) == (4_000_000, 200)
    assert found["parse"]["change"] == found["print"]["change"] == 0
    assert flagged(diff, *files) == {"solve", "total"}
    assert flagged(diff, "--children", *files) == {"main", "solve", "total"}
    text = diff(*files).stdout
    assert re.search(r"\+200\.0% +increase +solve", text) and re.search(r"no change +parse", text)


def test_without_files_it_compares_the_last_two_recordings(diff):
    assert "diff BEFORE AFTER" in diff(status=1).stderr
    write("perf.data.old", USUAL)
    os.rename(write("b", {"main;parse": 3000, "main;solve": 2000, "main;fresh": 1000}), "perf.data")
    text = diff().stdout
    assert re.search("new +increase +fresh", text) and re.search("gone +decrease +print", text)
    assert "fresh" not in diff("-b").stdout


@pytest.mark.parametrize(
    "solve, limit, status", [(3000, 40, 1), (3000, 60, 0), (2040, 1, 0), (1000, 1, 0)]
)
def test_fail_above_needs_growth_that_is_large_and_significant(diff, solve, limit, status):
    files = write("a", USUAL), write("b", {**USUAL, "main;solve": solve})
    done = diff("--fail-above", limit, *files, status=status)
    assert "solve" in done.stdout and ("solve" in done.stderr) == bool(status)


def test_repeats_show_what_one_pair_cannot_and_hide_what_scatters(diff):
    for number, parse in enumerate([2000, 4000] * 4):
        parsed = 6500 - parse
        write(f"old/{number}.data", {**USUAL, "main;parse": parse}, start=20 * number + 1)
        changed = {**USUAL, "main;parse": parsed, "main;solve": 2140}
        write(f"new/{number}.data", changed, start=20 * number + 10)
    assert flagged(diff, "old/0.data", "new/0.data") - {"total"} == {"parse"}
    assert flagged(diff, "old", "new") == {"solve"}
    listed = *Path("old").iterdir(), "--", *Path("new").iterdir()
    assert rows(diff, *listed)["solve"] == rows(diff, "old", "new")["solve"]


def test_a_repeat_that_lost_samples_is_named(diff):
    for number in range(4):
        write(f"old/{number}.data", USUAL, lost=500 * (number == 2))
    text = diff("old", write("new", USUAL)).stdout
    assert re.findall(r"old/\d", text) == ["old/0", "old/2"] and "2 more" in text
    assert len(re.findall(r"old/\d", diff("-v", "old", "new").stdout)) == 4


def test_interrupts_are_no_change_unless_they_are_asked_for(diff):
    stack = f"main;parse;{RECEIVE}"
    files = write("a", {**USUAL, stack: 100}), write("b", {**USUAL, stack: 2000})
    assert not flagged(diff, *files) and not flagged(diff, "--no-irq", *files)
    assert flagged(diff, "--context", "irq", *files) == {"net_rx_action", "total"}
    assert "Interrupts widen" in diff(*files).stdout
    assert "Interrupts widen" not in diff("--no-irq", *files).stdout
    assert not re.search(r"\+\d+\.\d%", diff("--flame-graph", "-", *files).stdout)


def test_each_file_can_have_its_own_time(diff):
    files = write("a", USUAL), write("b", USUAL)
    assert rows(diff, "--time", "0.5,1.5:2.5,", *files)["total"]["change"] == -2_000_000
    assert "3 parts for 2 files" in diff("--time", "1,:2,:3,", *files, status=2).stderr


def test_the_flame_graph_tells_each_change_and_keeps_names_as_text(diff):
    after = {**USUAL, "main;solve": 4000, "main;a<b>&c": 500}
    diff("--flame-graph", "diff.svg", write("a", USUAL), write("b", after))
    titles = [title.text for title in ElementTree.parse("diff.svg").iterfind(".//{*}title")]
    for name, verdict in ("solve", "+100.0%"), ("parse", "no significant"), ("a<b>&c", "new"):
        assert any(title.startswith(name) and verdict in title for title in titles)


def test_compares_perfs_recording_with_ours(cleanperf, perf, program):
    stages = program("stages")
    perf("record", "-e", "cpu-clock:u", "-o", "a", stages, 20, 0, 20)
    cleanperf("record", "-e", "cpu-clock:u", "-o", "b", stages, 20, 60, 20)
    assert "solve" in flagged(support.Tool(*cleanperf.prefix, "diff"), "a", "b")


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("a a a", 2, "two sides"),
        ("a --", 2, "two sides"),
        ("a empty", 1, "no samples"),
        ("a other", 1, "none of the events"),
        ("a counts", 1, "counts is text"),
        ("-S nothing a a", 1, "passes the filters"),
        ("-c ratio a a", 2, "--compute"),
        ("--stream a a", 2, "perf's --stream"),
    ],
)
def test_failures_name_their_cause(diff, arguments, status, message):
    write("a", USUAL)
    write("empty", {})
    write("other", USUAL, name="instructions", config=1)
    Path("counts").write_text(json.dumps({"event": "cycles", "runs": [1]}))
    assert message in diff(*arguments.split(), status=status).stderr


def test_every_flag_of_perf_is_taken_or_refused_by_name(cleanperf, perf):
    for flag in perf("diff", "--list-opts", status=None).stdout.split():
        assert "unknown flag" not in cleanperf("diff", flag, "1", "a", "b", status=None).stderr


def test_only_recordings_made_in_turn_are_paired(diff):
    for number, speed in enumerate([1, 1.5, 1.2, 1.8, 1.1, 1.6]):
        usual = {stack: int(count * speed) for stack, count in USUAL.items()}
        slower = {**usual, "main;solve": int(2200 * speed)}
        write(f"old/{number}.data", usual, start=20 * number + 1)
        write(f"between/{number}.data", slower, start=20 * number + 10)
        write(f"later/{number}.data", slower, start=20 * number + 500)
    assert flagged(diff, "old", "between") - {"total"} == {"solve"}
    assert flagged(diff, "old", "later") == set()
    assert "cleanperf compare" in diff("old", "later").stdout
    assert "cleanperf compare" not in diff("old", "between").stdout


def test_a_disturbed_machine_that_slowed_everything_is_no_finding(diff):
    clock = {"name": "cpu-clock", "type": 1}  # Its samples cover little of the time.
    slowed = {stack: int(count * 1.3) for stack, count in USUAL.items()}
    files = write("a", USUAL, **clock), write("b", slowed, **clock)
    assert flagged(diff, *files) == set()
    assert flagged(diff, "--drift", 1, *files) == {"parse", "solve", "print", "total"}
    assert flagged(diff, "a", write("c", {**USUAL, "main;solve": 2600}, **clock)) == {"solve"}


def test_long_names_keep_what_tells_them_apart(diff):
    def name(key, value):
        allocator = "std::allocator<std::pair<std::basic_string<char, std::char_traits<char>>>>"
        return f"std::_Hashtable<{allocator}, {key}, {allocator}, {value}, {allocator}>::find"

    recording = Recording()
    for key, value in ("Key", "Left"), ("Key", "Right"), ("Other", "Left"), ("Other", "Right"):
        recording.sample(name(key, value).replace(" ", ""), 100)
    recording.write()
    lines = [line for line in diff("perf.data", "perf.data").stdout.splitlines() if "find" in line]
    assert {re.search(r"\[(\w+, \w+)\]", line)[1] for line in lines} == {
        f"{key}, {value}" for key in ("Key", "Other") for value in ("Left", "Right")
    }
    assert max(map(len, lines)) < 170
