"""Generated code, named from perf maps and jitdump files."""
import os
import re
from pathlib import Path

import pytest

import naming
from naming import hottest, record, rows, symbols, whole_report
from support import needs, needs_root

HOT_SCRIPT = """
function hotLoop() { let sum = 0; for (let i = 0; i < 3e6; i++) sum += i % 7; return sum; }
for (let turn = 0; turn < 60; turn++) hotLoop();
"""


@pytest.fixture
def jit(program):
    """jit(TOOL, *ARGUMENTS) records the stand-in, and returns its map's path and code's address."""
    maps = []

    def run(tool, *arguments, before=(), flags=()):
        done = record(tool, *before, program("named_jit"), *arguments, flags=flags)
        path, address = done.stdout.split()
        maps.append(Path(path))
        return maps[-1], address

    yield run
    for path in maps:
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("recorder", ["cleanperf", "perf"])
def test_the_second_name_of_a_range(cleanperf, jit, recorder, request):
    jit(request.getfixturevalue(recorder), "map", "first", 1, "second", 400)
    assert symbols(cleanperf)["second"] > 0.8


@pytest.mark.parametrize("kind", ["map", "dump"])
@pytest.mark.parametrize("clock", [(), ("-k", "CLOCK_MONOTONIC")])
def test_each_name_of_a_range_has_its_time(cleanperf, jit, kind, clock):
    path, _ = jit(cleanperf, kind, "first", 400, "second one", 400, flags=clock)
    for written in (path, *Path().glob("*.dump")):
        written.unlink(missing_ok=True)
    named = symbols(cleanperf)
    assert named["first"] > 0.3 and named["second one"] > 0.3
    assert hottest(rows(cleanperf, "dso")) == str(path)


@pytest.mark.parametrize("recorder", ["cleanperf", "perf"])
def test_code_in_shared_memory(cleanperf, jit, recorder, request):
    jit(request.getfixturevalue(recorder), "shared", "only", 200)
    assert hottest(symbols(cleanperf)) == "only"


def test_a_map_that_is_written_at_exit(cleanperf, jit):
    jit(cleanperf, "late", "only", 300)[0].unlink()
    assert hottest(symbols(cleanperf)) == "only"


def test_perfs_jitdump_needs_no_inject(cleanperf, perf, jit):
    jit(perf, "dump", "first", 100, "second", 100, flags=["-k", "CLOCK_MONOTONIC"])
    lines = rows(cleanperf, "srcline")
    assert lines["script.js:10"] > 0.3 and lines["script.js:20"] > 0.3


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_map_as_an_editor_saves_it(cleanperf, perf, jit, end):
    path, address = jit(perf, "silent", "", 100)
    assert "--perf-basic-prof" in whole_report(cleanperf)
    path.write_bytes(f"\ufeff0x{address.upper()}\t40  my name{end}{end}nonsense{end}".encode())
    assert hottest(symbols(cleanperf)) == "my name"


@pytest.mark.parametrize(
    "trap, reason",
    [
        ("mkfifo", "not a regular file"),
        ("ln -s /etc/passwd", "is a link"),
        ("truncate -s 1T", "size limits"),
        ("touch -d yesterday", "earlier process"),
    ],
)
def test_a_hostile_or_stale_map(cleanperf, jit, trap, reason):
    script = f'rm -f /tmp/perf-$$.map; {trap} /tmp/perf-$$.map; exec "$@"'
    jit(cleanperf, "silent", "", 200, before=["sh", "-c", script, "sh"])
    assert reason in whole_report(cleanperf)


@needs_root
def test_another_users_map_is_refused(cleanperf, jit):
    script = 'install -o 4321 -m 666 /dev/null /tmp/perf-$$.map; exec "$@"'
    jit(cleanperf, "silent", "", 200, before=["sh", "-c", script, "sh"])
    assert "another user" in whole_report(cleanperf)


@needs_root
def test_root_records_another_users_runtime(cleanperf, jit):
    jit(cleanperf, "map", "theirs", 200, before=naming.AS_NOBODY)
    assert hottest(symbols(cleanperf)) == "theirs"


@needs("node")
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_in_its_own_namespaces(cleanperf, flag):
    namespaces = ["-pf", "--mount-proc"] + ["-r"] * (os.geteuid() != 0)
    naming.require_namespaces(*namespaces)
    script = 'mount -t tmpfs none /tmp && cd /tmp && node "$@"'
    record(cleanperf, "unshare", *namespaces, "sh", "-c", script, "sh", flag, "-e", HOT_SCRIPT)
    assert re.search(r"\bhotLoop\b", hottest(symbols(cleanperf)))


def test_a_map_names_code_in_a_file_that_is_not_elf(cleanperf, jit):
    jit(cleanperf, "file", "compiled_ahead", 200)
    assert hottest(symbols(cleanperf)) == "compiled_ahead"


def test_a_map_that_appears_after_the_recording(cleanperf, jit):
    path, address = jit(cleanperf, "silent", "", 200)
    path.write_text(f"{address} 40 asked_for_later\n")
    assert hottest(symbols(cleanperf)) == "asked_for_later"


def test_a_map_that_cannot_be_read_is_not_called_absent(cleanperf, perf, jit):
    path, address = jit(perf, "silent", "", 100)
    path.write_text(f"{address} 40 wide\n", encoding="utf-16")
    report = whole_report(cleanperf)
    assert "without a perf map" not in report and "UTF-8" in report
    path.write_text(f"{address} 40 wide\n")
    assert hottest(symbols(cleanperf)) == "wide"


@needs_root
@pytest.mark.parametrize("offset", [7000, -1])
def test_a_jitdump_on_a_shifted_clock(cleanperf, jit, offset):
    naming.require_namespaces("-Tf")
    shifted = ["unshare", "-Tf", f"--monotonic={offset}"]
    jit(cleanperf, "dump", "first", 200, "second", 200, before=shifted)
    named = symbols(cleanperf)
    assert named["first"] > 0.3 and named["second"] > 0.3


def test_the_output_of_perf_inject(cleanperf, perf, jit):
    jit(perf, "dump", "first", 100, "second", 100, flags=["-k", "CLOCK_MONOTONIC"])
    perf("inject", "--jit", "-i", "perf.data", "-o", "injected.data")
    for dump in Path().glob("*.dump"):
        dump.unlink()
    named = symbols(cleanperf, "-i", "injected.data")
    assert named["first"] > 0.3 and named["second"] > 0.3
