"""IP repair against ground truth: a single-stepped run, with objdump to say what each step was.

`pytest -s -k no_wrong_repair` prints the shares that docs/precise.md gives.
"""
import array
import os
import re
from collections import Counter, namedtuple
from pathlib import Path

import pytest

import perfdata
import support
from objdump import BRANCH_KINDS, disassemble
from perfdata import EXACT, EXCLUDE_KERNEL, USER, Event

pytestmark = [
    support.needs("objdump", "readelf"),
    pytest.mark.skipif(os.uname().machine != "x86_64", reason="PEBS is x86's"),
]

PRECISION_1 = 1 << 15
BRANCH_USER, ANY, CALL_STACK = 1 << 0, 1 << 3, 1 << 11
Filter = namedtuple("Filter", "bits kinds least_share")
# How much can be repaired under a filter depends on the C library, so those floors are low.
FILTERS = {
    "any": Filter(ANY, BRANCH_KINDS, 0.9),
    "cond": Filter(1 << 10, {"cond"}, 0.15),
    "any_call": Filter(1 << 4, {"call", "ind_call"}, 0.04),
    "any_ret": Filter(1 << 5, {"ret"}, 0.05),
    "any_call,any_ret": Filter(3 << 4, {"call", "ind_call", "ret"}, 0.15),
    "ind_call": Filter(1 << 6, {"ind_call"}, 0.005),
    "ind_jmp": Filter(1 << 12, {"ind_jmp"}, 0.005),
}
Case = namedtuple("Case", "true_ip reported_ip newest_branch")
Run = namedtuple("Run", "executable trace instructions")


@pytest.fixture(scope="module", params=["-O2", "-O0"])
def run(request, program, session_dir):
    # Static, so that the C library's hand-written code is part of the test.
    executable = program("branchy", request.param, "-static")
    path = session_dir / f"trace{request.param}"
    support.run(program("single_step"), path, executable)
    instructions = disassemble(executable)
    trace = array.array("Q", path.read_bytes())
    assert len(trace) > 30000 and instructions.keys() >= set(trace)
    return Run(executable, trace, instructions)


def cases_of(run, kinds):
    """What PEBS would report for each executed instruction, and how often."""
    cases, newest = Counter(), None
    for ip, following in zip(run.trace, run.trace[1:]):
        size, kind = run.instructions[ip]
        if kind in kinds and (kind != "cond" or following != ip + size):
            newest = (ip, following, 0)
        cases[Case(ip, following, newest)] += 1
    return cases


def write_recording(executable, cases, branch_type, flags=EXCLUDE_KERNEL | PRECISION_1, misc=USER):
    event = Event("cycles:up", ("branches",), flags, branch_type=branch_type)
    headers = support.run("readelf", "-lW", executable).stdout
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)
    offset, start, size = (int(number, 16) for number in segment.groups())
    records = [event.comm(b"branchy"), event.mmap(executable, start, size, offset)]
    for index, (_, ip, newest) in enumerate(cases):
        branches = [newest] if newest else []
        records.append(event.sample(ip, misc, time=1000 + index, branches=branches))
    Path("perf.data").write_bytes(perfdata.file([event], records))


def repaired_count(cleanperf, *flags):
    return cleanperf.report(*flags)["events"][0]["quality"]["fixed_ip"]


@pytest.mark.parametrize("name", FILTERS)
def test_no_wrong_repair(cleanperf, run, name):
    bits, kinds, least_share = FILTERS[name]
    cases = cases_of(run, kinds)
    write_recording(run.executable, cases, bits | BRANCH_USER)
    ips = [int(word, 16) for word in cleanperf("script", "--fix-ip", "-F", "ip").stdout.split()]
    moved = {case: ip for case, ip in zip(cases, ips, strict=True) if ip != case.reported_ip}

    assert [(case, ip) for case, ip in moved.items() if ip != case.true_ip] == []
    assert repaired_count(cleanperf, "--fix-ip") == len(moved)
    share = sum(cases[case] for case in moved) / cases.total()
    print(f"\n{name}: {share:.1%} of {cases.total()} repaired")
    assert share > least_share


@pytest.mark.parametrize(
    "branch_type, flags, misc",
    [
        pytest.param(ANY, EXCLUDE_KERNEL, USER, id="ordinary skid is not one instruction"),
        pytest.param(ANY, EXCLUDE_KERNEL | PRECISION_1, USER | EXACT, id="already exact"),
        pytest.param(CALL_STACK, EXCLUDE_KERNEL | PRECISION_1, USER, id="call stack"),
        pytest.param(ANY | BRANCH_USER, PRECISION_1, USER, id="returns from the kernel unseen"),
    ],
)
def test_leaves_alone(cleanperf, run, branch_type, flags, misc):
    write_recording(run.executable, cases_of(run, FILTERS["any"].kinds), branch_type, flags, misc)
    assert repaired_count(cleanperf, "--fix-ip") == 0


def test_tags_sort_and_filter(cleanperf, run):
    cases = cases_of(run, FILTERS["cond"].kinds)
    write_recording(run.executable, cases, FILTERS["cond"].bits)
    assert repaired_count(cleanperf) == 0

    (event,) = cleanperf.report("--fix-ip", "--sort", "precision")["events"]
    repaired = event["quality"]["fixed_ip"]
    tags = {row["precision"]: row["samples"] for row in event["rows"]}
    assert tags == {"repaired": repaired, "inexact": len(cases) - repaired}
    assert event["quality"]["exact_ip"] == 0
    (kept,) = cleanperf.report("--fix-ip", "--precision", "repaired")["events"]
    assert kept["samples"] == repaired > 0
