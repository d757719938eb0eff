"""report's rows, trees, filters and errors, on recordings whose figures are known."""
import itertools
import os
import re
import subprocess
import textwrap
from collections import Counter
from pathlib import Path

import pytest

import perfdata
import support
from synthetic import SECOND, Recording, counts

CALL_TREE = ("calltree-6-20", "-O1", "-g", "-fno-omit-frame-pointer")


@pytest.fixture
def known():
    recording = Recording()
    recording.records.append(recording.event.comm(b"other", pid=200))
    recording.sample("main;parse;copy", 5, time=1 * SECOND)
    recording.sample("main;draw;copy", 2, time=2 * SECOND, cpu=1)
    recording.sample("main;draw;draw;draw", 2, time=3 * SECOND, tid=101)
    recording.sample("main", 1, time=4 * SECOND, pid=200)
    return recording.write()


def test_self_and_children(cleanperf, known):
    report = cleanperf.report(*known, "--sort", "sym")
    assert counts(report, "symbol") == {"copy": 7, "draw": 2, "main": 1}
    totals = counts(report, "symbol", field="children_period")
    assert totals == {"main": 10000, "copy": 7000, "parse": 5000, "draw": 4000}
    assert (report["complete"], report["findings"]) == (True, [])


@pytest.mark.parametrize(
    "flags, samples",
    [
        (["--time", "1.5,3"], 4),
        (["--time", ",1"], 5),
        (["--time", "50%/2"], 3),
        (["--cpu", "1-3"], 2),
        (["--pid", "200"], 1),
        (["--tid", "101,200"], 3),
        (["--comms", "other"], 1),
        (["--dsos", "[kernel.kallsyms]"], 10),
        (["--symbols", "copy,main"], 8),
        (["--symbols", "absent"], 0),
        (["--symbol-filter", "ra"], 2),
        (["-g", "none", "op"], 7),
    ],
)
def test_filters_count_what_they_remove(cleanperf, known, flags, samples):
    event = cleanperf.report(*known, *flags)["events"][0]
    removed = sum(value for key, value in event["quality"].items() if key.startswith("removed"))
    assert (event["samples"], removed) == (samples, 10 - samples)
    assert sum(row["samples"] for row in event["rows"]) == samples


@pytest.mark.parametrize(
    "content",
    [b"copy\nmain\n", b"\xef\xbb\xbfcopy\r\n\r\n main \r\n", b"copy\rmain", b"copy\nmain\ncopy"],
)
def test_names_from_a_file(cleanperf, known, content):
    Path("names").write_bytes(content)
    report = cleanperf.report(*known, "--sort", "sym", "-S", "file://names,draw")
    assert counts(report, "symbol") == {"copy": 7, "draw": 2, "main": 1}


@pytest.mark.parametrize("content", [b"", "copy\n".encode("utf-16")])
def test_an_unusable_file_of_names_is_refused(cleanperf, known, content):
    Path("names").write_bytes(content)
    assert "not UTF-8" in cleanperf("report", *known, "-S", "file://names", status=2).stderr


def test_a_thread_is_one_row_under_its_last_name(cleanperf):
    recording = Recording()
    recording.sample("main", 2, time=1 * SECOND)
    recording.records.append(recording.event.comm(b"renamed", time=2 * SECOND))
    recording.sample("main", 3, time=3 * SECOND)
    file = recording.write()
    assert counts(cleanperf.report(*file, "-s", "pid"), "pid", "comm") == {"100 renamed": 5}
    for keys in ("pid,comm", "comm,pid"):
        assert counts(cleanperf.report(*file, "-s", keys), "comm") == {"app": 2, "renamed": 3}


def test_code_without_lines_keeps_its_function_and_offset(cleanperf, known):
    report = cleanperf.report(*known, "--sort", "srcline")
    assert counts(report, "srcline") == {"copy+16": 7, "draw+16": 2, "main+16": 1}


def figures_by_name(text):
    """Rows of `-q -t'|'` with one sort key."""
    rows = (line.split("|") for line in text.splitlines() if "|" in line)
    return {name.strip(): " ".join(figures).split() for *figures, name in rows}


@pytest.mark.parametrize("children", ["--children", "--no-children"])
def test_a_group_has_every_row_of_every_event(cleanperf, program, children):
    cleanperf("record", "-g", "-e", "{cpu-clock,page-faults}", "--", program("phases", "-O1"))
    flags = ["--sort", "sym", "--no-inline", children]
    text = cleanperf("report", *flags, "--group", "-q", "-t|", "-n", "-g", "none").stdout
    together = {name[4:]: row[-2:] for name, row in figures_by_name(text).items()}
    for place, event in enumerate(cleanperf.report(*flags)["events"]):
        alone = {row["symbol"]: str(row["samples"]) for row in event["rows"] if row["samples"]}
        assert alone and {n: row[place] for n, row in together.items() if int(row[place])} == alone
    assert cleanperf("report", "--group", "-g", "graph,0", children).stdout.count("# ....") == 1


def test_tracepoints_are_counted_by_their_text(cleanperf):
    support.require_tracepoint("sched:sched_process_exec")
    cleanperf("record", "-e", "sched:sched_process_exec", "sh", "-c", "env true; env true")
    texts = Counter(map(str.strip, cleanperf("script", "-F", "trace").stdout.splitlines()))
    assert texts.total() >= 4 and counts(cleanperf.report("--sort", "trace"), "trace") == texts
    assert (
        "only report" in cleanperf("diff", "-s", "trace", "perf.data", "perf.data", status=2).stderr
    )


def tree_of(cleanperf, *flags):
    lines = cleanperf("report", "-q", "-s", "sym", *flags).stdout.split("\n\n")[0].splitlines()
    return textwrap.dedent("\n".join(lines[1:])).splitlines()


def test_trees_in_both_orders(cleanperf, known):
    assert tree_of(cleanperf, *known) == [
        "|",
        "---main",
        "   |",
        "   |--50.00%--parse",
        "   |          copy",
        "   |",
        "    --40.00%--draw",
        "              |",
        "              |--20.00%--copy",
        "              |",
        "               --20.00%--draw",
        "                         draw",
    ]
    assert tree_of(cleanperf, *known, "--no-children", "-g", "count") == [
        "|",
        "---copy",
        "   |",
        "   |--5--parse",
        "   |          main",
        "   |",
        "    --2--draw",
        "              main",
    ]
    assert tree_of(cleanperf, *known, "-g", "45")[3:] == ["    --50.00%--parse", " " * 14 + "copy"]
    assert "              |--50.00%--copy" in tree_of(cleanperf, *known, "-g", "fractal")
    folded = tree_of(cleanperf, *known, "--no-children", "-g", "folded,caller,period")
    assert folded[:2] == ["5000 main;parse;copy", "2000 main;draw;copy"]


def test_hidden_rows_are_counted(cleanperf, known):
    flags = (*known, "--no-children", "-s", "sym", "--percent-limit", "15")
    assert "1 smaller row is hidden, with 10.0%" in cleanperf("report", *flags).stdout
    event = cleanperf.report(*flags)["events"][0]
    assert (event["samples"], event["hidden"]["samples"]) == (9, 1)


def test_shares_stay_absolute_under_a_name_filter(cleanperf, known):
    flags = ("report", *known, "-q", "-t,", "-n", "--no-children", "-gnone", "-s", "sym", "-Scopy")
    assert cleanperf(*flags).stdout == "70.00%,7,[k] copy\n"
    assert cleanperf(*flags, "--percentage", "relative").stdout == "100.00%,7,[k] copy\n"


def test_an_empty_result_says_why(cleanperf, known):
    assert "None of the 10 samples passes" in cleanperf("report", *known, "--pid", "7").stdout
    assert "holds no samples" in cleanperf("report", *Recording().write()).stdout


@pytest.mark.parametrize(
    "flags, status, words",
    [
        (["--sort", "symbl"], 2, "did you mean 'symbol'"),
        (["--sort", "symbol_from"], 2, "add -b"),
        (["--chidren"], 2, "--children"),
        (["--gtk"], 2, "perf's --gtk is not supported"),
        (["--context", "soft"], 2, "softirq, tasklet"),
        (["-g", "grph"], 2, "graph, fractal"),
        (["--time", "soon"], 2, "START,STOP"),
        (["--json", "--stats"], 2, "choose one"),
        (["-b"], 1, "record with -b"),
        (["--mem-mode"], 1, "record with -d"),
        (["--where", "x > 1"], 1, "record with --read"),
        (["-i", "absent"], 1, "absent"),
    ],
)
def test_errors_name_the_remedy(cleanperf, known, flags, status, words):
    assert words in cleanperf("report", *flags, status=status).stderr


def test_names_stay_text(cleanperf):
    recording = Recording()
    recording.records.append(recording.event.comm(b'a,\n\x1b[2J"\xff', time=2))
    recording.sample("main")
    flags = recording.write()
    assert counts(cleanperf.report(*flags), "comm") == {'a,??[2J"\ufffd': 1}
    row = cleanperf("report", *flags, "-q", "-t,", "-s", "comm", "-gnone", "--no-children").stdout
    assert row == '100.00%,a.??[2J"\ufffd\n'


def test_a_return_address_resolves_to_its_call(cleanperf):
    recording = Recording()
    leaf, _ = recording.address("leaf"), recording.address("caller")
    chain = [perfdata.CHAIN_KERNEL, leaf, recording.address("neighbour", offset=0)]
    recording.records.append(recording.event.sample(leaf, perfdata.KERNEL, chain=chain))
    report = cleanperf.report(*recording.write())
    assert set(counts(report, "symbol", field="children_period")) == {"leaf", "caller"}


def test_a_cut_stack_is_counted_and_kept_from_the_roots(cleanperf):
    recording = Recording()
    recording.sample(";".join(["again"] * 127))
    recording.sample("main;again", 3)
    report = cleanperf.report(*recording.write())
    assert report["events"][0]["quality"]["truncated_stacks"] == 1
    assert counts(report, "symbol", field="children_samples")["[truncated]"] == 1
    assert report["findings"][0].startswith("25.0% of stacks cut")


def test_losses_and_throttling_are_shown(cleanperf):
    recording = Recording(name="cpu-clock", type=1)
    recording.sample("main", 3, period=10**6)
    event = recording.event
    recording.records += [
        event.side_record(perfdata.Kind.LOST, perfdata.words(1, 1)),
        event.side_record(5, perfdata.words(SECOND, 1, 1), time=SECOND),
        event.side_record(6, perfdata.words(SECOND + 2 * 10**6, 1, 1), time=2 * SECOND),
    ]
    throttled, lost = cleanperf.report(*recording.write())["findings"]
    assert lost.startswith("25.0% lost") and "-m" in lost
    assert throttled.startswith("about 40.0% throttled") and "-F" in throttled


def test_a_closed_pipe_ends_it_quietly(cleanperf, known):
    reading, writing = os.pipe()
    os.close(reading)
    assert cleanperf("report", *known, stdout=writing).stderr == ""
    os.close(writing)


@support.needs("script")
def test_text_fits_the_terminal(cleanperf):
    recording = Recording()
    recording.sample("main;" + "very_long_" * 12, 2)
    recording.sample("main")
    command = subprocess.list2cmdline([*cleanperf.prefix, "report", "--stdio", *recording.write()])
    shell = ("script", "-qec", f"stty cols 60; {command}", "/dev/null")
    plain = support.run(*shell, env={"PAGER": "cat", "TERM": "xterm", "NO_COLOR": 1}).stdout
    assert "very_long" in plain and max(map(len, plain.splitlines())) <= 60
    coloured = support.run(*shell, env={"PAGER": "cat", "TERM": "xterm"}).stdout
    assert coloured != plain == re.sub(r"\x1b\[\d*m", "", coloured)


@pytest.fixture(scope="module")
def by_perf(perf, program, session_dir):
    path = session_dir / "calltree-by-perf.data"
    workload = program(*CALL_TREE)
    flags = ("-e", "cpu-clock:u", "-F", 10000, "-g", "--user-callchains", "--no-bpf-event")
    perf("record", *flags, "-o", path, "--", workload, 1)
    return path


@support.needs("nm")
def test_rows_match_perf(cleanperf, perf, program, by_perf):
    flags = ("-i", by_perf, "--stdio", "-q", "-n", "-t|", "-s", "sym", "-g", "none", "-dcalltree")
    # perf lets a caller from another binary through -d if that has a sample of its own.
    own = re.findall(r" [tT] (.+)", support.run("nm", program(*CALL_TREE)).stdout)

    def rows(tool):
        lines = (line.split("|") for line in tool("report", *flags).stdout.splitlines() if line)
        return {row[3].strip(): (float(row[0].strip(" %")), int(row[2])) for row in lines}

    theirs = {name: row for name, row in rows(perf).items() if row[1] and name[4:] in own}
    ours = rows(cleanperf)
    assert len(theirs) > 10
    for name, (children, samples) in theirs.items():
        assert ours[name] == (pytest.approx(children, abs=0.011), samples)


@pytest.mark.threads
@pytest.mark.parametrize("flags", [["--stdio"], ["--json", "-s", "+srcline"]])
def test_output_is_the_same_on_any_number_of_threads(cleanperf, by_perf, flags):
    outputs = {cleanperf("report", "-i", by_perf, *flags, "--num-thread", n).stdout for n in "137"}
    assert len(outputs) == 1


@pytest.mark.threads
def test_many_stacks_add_up_on_any_number_of_threads(cleanperf):
    recording = Recording()
    for callers in itertools.product("abcdef", repeat=6):
        recording.sample(";".join(("main", *callers)), 1)
    file = recording.write()
    for threads in "13":
        report = cleanperf.report(*file, "--sort", "sym", "--num-thread", threads)
        totals = counts(report, "symbol", field="children_samples")
        assert totals == {"main": 6**6} | dict.fromkeys("abcdef", 6**6 - 5**6)


@pytest.mark.parametrize(
    "flags, first",
    [
        (["-F", "sample,sym,overhead"], "7,[k] copy,70.00%"),
        (["-F", "period", "-s", "comm"], "7000,app"),
        (["-F", "overhead_children,sym", "-n"], "100.00%,[k] main,1"),
        (["-F", "+sample,cpu", "-s", "sym", "--no-children"], "50.00%,5,[k] copy,000"),
    ],
)
def test_fields_choose_the_columns(cleanperf, known, flags, first):
    assert cleanperf("report", *known, "-qt,", "-g", "none", *flags).stdout.split("\n")[0] == first


def test_hierarchy(cleanperf, known):
    assert cleanperf("report", *known, "-qH", "-s", "tgid,sym").stdout.splitlines() == [
        "    90.00%  100",
        "       70.00%  [k] copy",
        "       20.00%  [k] draw",
        "    10.00%  200",
        "       10.00%  [k] main",
    ]


def test_unresolved_samples_can_be_hidden(cleanperf):
    recording = Recording()
    recording.sample("main", 3)
    recording.records.append(recording.event.sample(0x1234, chain=[]))
    assert counts(cleanperf.report(*recording.write(), "-U"), "symbol") == {"main": 3}


def test_skipped_samples_are_not_blamed_on_the_buffers(cleanperf):
    recording = Recording()
    recording.sample("main", 3)
    recording.records.append(perfdata.note(3, perfdata.words(0, *[0] * 15, 1)))
    report = cleanperf.report(*recording.write())
    assert report["events"][0]["quality"]["lost"] == 1
    assert report["findings"][0].startswith("25.0% lost (1: no buffer was full")


@pytest.mark.parametrize("running, shown", [(600, True), (995, False), (1001, False)])
def test_multiplexing_is_shown(cleanperf, running, shown):
    recording = Recording()
    recording.sample("main")
    times = 1000 * 10**6, running * 10**6
    recording.records.append(perfdata.note(3, perfdata.words(0, *[0] * 16, *times)))
    findings = cleanperf.report(*recording.write())["findings"]
    assert ["multiplexed" in text and "40.0%" in text for text in findings] == [True] * shown
