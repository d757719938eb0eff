"""Recordings from other machines and other versions of perf, against their manifest and perf."""
import re
from collections import Counter

import pytest

import support
from support import assert_lines_as_perf, each_capture

# perf's view: no rule of ours applies, and AUX data is not decoded.
AS_PERF = ("--irq-in-task", "--skid", "keep")


def total(report, key):
    return sum(event["quality"][key] for event in report["events"])


def samples(report):
    return sum(event["samples"] for event in report["events"])


def perf_script(perf, path, *flags):
    done = perf("script", "-f", "--no-itrace", "-i", path, *flags, status=None)
    if done.returncode != 0:
        pytest.skip("the installed perf cannot read this capture")
    return done.stdout


@each_capture()
def test_the_counts_are_the_manifests(cleanperf, row):
    path = support.capture(row["file"])
    report = cleanperf.report("-i", path)
    statistics = cleanperf("report", "--stats", "-i", path).stdout
    assert int(re.search(r"SAMPLE events: +(\d+)", statistics)[1]) == row["samples"]
    assert report["complete"]
    for key in ("skid", "exact_ip", "lost", "collisions"):
        assert total(report, key) == row[key], key
    if row["file"] == "group-read-format-lost.data":
        assert [event["samples"] for event in report["events"]] == [row["samples"]] * 2
    else:
        assert samples(report) == row["samples"]


def test_a_recording_that_names_no_machine_takes_no_names_from_this_one(cleanperf):
    (event,) = cleanperf.report("-i", support.capture("pipe-3.4.data"))["events"]
    assert "[vdso]" in {row["dso"] for row in event["rows"]}
    assert {row["symbol"][:2] for row in event["rows"]} == {"0x"}


@each_capture(lambda row: row["branches"])
def test_every_branch_is_printed(cleanperf, row):
    text = cleanperf("script", "-F", "brstack", "-i", support.capture(row["file"])).stdout
    assert len(text.split()) == row["branches"]


@each_capture(lambda row: row["skid"])
def test_drop_removes_exactly_the_skid_and_attribute_keeps_it(cleanperf, row):
    path = support.capture(row["file"])
    moved, dropped, kept = (
        cleanperf.report("-i", path, "--skid", policy, "--sort", "context")
        for policy in ("attribute", "drop", "keep")
    )
    assert samples(dropped) == row["samples"] - row["skid"]
    assert [e["period"] for e in moved["events"]] == [e["period"] for e in kept["events"]]
    assert {r["context"] for event in moved["events"] for r in event["rows"]} == {"user"}
    tags = Counter(cleanperf("script", "-F", "skid", "-i", path).stdout.split())
    assert tags == {"skid": row["skid"], "-": row["samples"] - row["skid"]}


@each_capture()
def test_each_sample_has_perfs_task_and_mapping(cleanperf, perf, row):
    path = support.capture(row["file"])
    flags = ("-G", "-F", "comm,tid,time,period,ip,dso")
    theirs = perf_script(perf, path, *flags)
    if row["file"] == "arm64-three-events.data":
        # Before its first name, a task has that name in perf's report, but not in its script.
        theirs = theirs.replace(":131 ", " fib ")
    assert_lines_as_perf(cleanperf("script", "-i", path, *AS_PERF, *flags).stdout, theirs)


@each_capture(lambda row: row["branches"])
@pytest.mark.parametrize("fields", ["pid,ip,brstack", "brstacksym", "brstackoff,dso"])
def test_branch_stacks_are_printed_as_perf_prints_them(cleanperf, perf, row, fields):
    path = support.capture(row["file"])
    theirs = perf_script(perf, path, "-G", "-F", fields).splitlines()
    ours = cleanperf("script", "-i", path, *AS_PERF, "-G", "-F", fields).stdout.splitlines()
    # perf 3.8 stretched the kernel's mapping over user space, and perf takes it at its word.
    misplaced = re.compile(r"0x7f\w{10}\(\[kernel")
    ours = [other if misplaced.search(other) else one for one, other in zip(ours, theirs)]
    assert_lines_as_perf("\n".join(ours), "\n".join(theirs))


@each_capture(
    lambda row: re.search("switches|fork|lost|remapped|mem-loads|hybrid.data", row["file"])
)
def test_other_records_are_printed_as_perf_prints_them(cleanperf, perf, row):
    path = support.capture(row["file"])
    kinds = ("task", "mmap", "switch", "lost", "namespace", "cgroup", "bpf")
    flags = ("-F", "comm,pid,tid,misc,time", *(f"--show-{kind}-events" for kind in kinds))
    theirs = perf_script(perf, path, *flags)
    assert_lines_as_perf(cleanperf("script", "-i", path, *AS_PERF, *flags).stdout, theirs)
