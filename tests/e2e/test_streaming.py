"""Pipes and compressed files that are larger than a reader's window."""
import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

import perfdata
import support
from perfdata import Event, Kind

EVENT = Event(extra=("chain",))
ROUND = perfdata.record(Kind.FINISHED_ROUND)
ROUNDS = 120
PER_ROUND = 1000
STEP = 1000


def round_of(number, path="/bin/{}"):
    """A megabyte of samples. Each round maps another file at their address, and says so late."""
    time = (number + 1) * STEP
    sample = EVENT.sample(0x1000, time=time + 1, chain=[0x1000] * 120)
    return sample * PER_ROUND, EVENT.mmap(path.format(number), 0x1000, 0x1000, time=time)


def records(ends=ROUND):
    found, mapping = [EVENT.comm(b"app")], b""
    for number in range(ROUNDS):
        samples, next_mapping = round_of(number)
        found += [samples, mapping, ends]
        mapping = next_mapping
    return [*found, mapping, ends]


def packed(content):
    return perfdata.compressed(perfdata.zstd(b"".join(content)))


def read(cleanperf, form, content, *arguments, folder="/nonexistent"):
    """Reads with too little heap for the records, and by default without a temporary folder."""

    def cap():
        if not support.IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    write = perfdata.file if form == "compressed file" else perfdata.pipe
    Path("perf.data").write_bytes(
        write([EVENT], packed(content) if "compressed" in form else content)
    )
    tool = (
        cleanperf.under("sh", "-c", 'cat perf.data | "$@" -i -', "sh")
        if "pipe" in form
        else cleanperf
    )
    return tool(
        *arguments, "--num-thread", 2, "--symfs", ".", env={"TMPDIR": folder}, preexec_fn=cap
    )


@pytest.fixture(autouse=True)
def programs(program):
    """A file that is no program might hold generated code, whose names a pipe waits for."""
    os.mkdir("bin")
    for number in range(ROUNDS):
        os.symlink(program("spin"), f"bin/{number}")


def samples_by_binary(done):
    (event,) = json.loads(done.stdout)["events"]
    return {row["dso"]: row["samples"] for row in event["rows"]}


REPORT = "report", "--json", "--no-children", "--sort", "dso"
EXPECTED = {str(number): PER_ROUND for number in range(ROUNDS)}


@pytest.mark.threads
@pytest.mark.parametrize("form", ["pipe", "compressed pipe", "compressed file"])
def test_each_sample_gets_the_mapping_of_its_moment(cleanperf, form):
    assert samples_by_binary(read(cleanperf, form, records(), *REPORT)) == EXPECTED


def test_script_prints_every_line_once_and_in_order(cleanperf):
    flags = "-G", "-F", "ip,dso", "--show-mmap-events"
    lines = read(cleanperf, "compressed file", records(), "script", *flags).stdout.splitlines()
    expected = [f"/bin/{number}" for number in range(ROUNDS) for _ in range(PER_ROUND + 1)]
    assert [line.split()[-1].strip("()") for line in lines] == expected
    assert all("MMAP" in line for line in lines[:: PER_ROUND + 1])


def test_without_rounds_all_is_read_first(cleanperf):
    content = records(ends=b"")
    done = read(cleanperf, "compressed file", content[::-1], *REPORT, folder=".")
    assert samples_by_binary(done) == EXPECTED


def test_a_mapping_that_breaks_the_promise_of_the_rounds_is_reported(cleanperf):
    content = records()
    content.append(content.pop(content.index(round_of(0)[1])))
    done = read(cleanperf, "compressed file", content, "report", "--stdio")
    assert "1 records of mappings and tasks came too late" in done.stdout
    done = read(cleanperf, "compressed file", content, *REPORT, "--time", "0%-100%", folder=".")
    assert samples_by_binary(done) == EXPECTED


def test_generated_code_is_named_by_a_map_that_is_written_at_the_end(background):
    os.mkdir("tmp")
    report = "report", "--json", "--no-children", "--sort", "symbol", "--symfs", ".", "-i", "-"
    with open("out", "w") as out:
        reader = background(support.BINARY, *report, stdin=subprocess.PIPE, stdout=out)
    content = [part for number in range(60) for part in (*round_of(number, "//anon"), ROUND)]
    reader.stdin.write(perfdata.pipe([EVENT], content))
    reader.stdin.flush()
    Path(f"tmp/perf-{perfdata.PID}.map").write_text("1000 10 late\n")
    reader.stdin.close()
    assert reader.wait() == 0
    (event,) = json.loads(Path("out").read_text())["events"]
    assert [(row["symbol"], row["samples"]) for row in event["rows"]] == [("late", 60 * PER_ROUND)]


def test_late_samples_hold_nothing_back_and_repeat_no_line(cleanperf):
    late = EVENT.sample(0x1000, time=1, chain=[0x1000])
    flags = "-G", "-F", "ip", "--show-mmap-events"
    lines = read(cleanperf, "compressed file", records(ROUND + late), "script", *flags).stdout
    assert lines.count("MMAP") == ROUNDS
    assert lines.count("\n") == ROUNDS * (PER_ROUND + 2) + 1


def test_a_sample_at_the_end_of_time_is_printed_last(cleanperf):
    content = [EVENT.sample(0x2000, time=2**64 - 1, chain=[0x2000]), *records()[:120]]
    done = read(cleanperf, "compressed file", content, "script", "-G", "-F", "ip")
    assert done.stdout.split() == ["1000"] * 40 * PER_ROUND + ["2000"]


def test_a_build_id_that_comes_last_overrules_the_file_at_the_path(cleanperf):
    address = int(support.run("nm", "bin/0").stdout.split(" T main")[0].split()[-1], 16)
    start = [EVENT.mmap("/bin/0", 0, 1 << 20), EVENT.sample(address, chain=[address])]
    rest = [round_of(number)[0] + ROUND for number in range(1, 60)]
    entry = bytes(4) + bytes(range(1, 21)) + bytes(4) + perfdata.padded(b"/bin/0")
    for end, is_named in ([], True), (
        [perfdata.record(Kind.BUILD_ID, entry, perfdata.USER)],
        False,
    ):
        done = read(cleanperf, "pipe", start + rest + end, "report", "--json", "--sort", "symbol")
        assert ('"main"' in done.stdout) == is_named
        assert ("came last in the pipe" in done.stderr) != is_named
