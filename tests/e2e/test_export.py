"""The exports, read back by their real consumers or by a parser of their format."""
import csv
import json
import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import perfdata
import viewing
from support import each_capture, capture, needs, run
from synthetic import Recording

FORMATS = ("folded", "svg", "pprof", "firefox", "html", "counters-csv")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def export(cleanperf):
    return lambda kind, *flags, **options: cleanperf("export", "--format", kind, *flags, **options)


def folded_counts(text):
    return {stack: int(count) for stack, count in re.findall(r"(.*) (\d+)\n", text)}


def svg_frames(text):
    """(name, samples, width) of each box."""
    for group in ElementTree.fromstring(text.encode()).findall(f".//{SVG}g[{SVG}title]"):
        name, samples = re.fullmatch(r"(.*) \((\d+) samples?, .*%\)", group[0].text).groups()
        yield name, int(samples), float(group[1].get("width"))


def firefox_stacks(profile):
    """The samples of each (thread, root, ..., leaf)."""
    found = Counter()
    for thread in profile["threads"]:
        for table in (value for value in thread.values() if isinstance(value, dict)):
            columns = (column for column in table.values() if isinstance(column, list))
            assert {len(column) for column in columns} == {table["length"]}
        for stack in thread["samples"]["stack"]:
            names = []
            while stack is not None:
                function = thread["frameTable"]["func"][thread["stackTable"]["frame"][stack]]
                names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
                stack = thread["stackTable"]["prefix"][stack]
            found[(thread["name"], *reversed(names))] += 1
    return found


def pprof(*arguments):
    return run("go", "tool", "pprof", *arguments, "out.pb.gz").stdout


def pprof_top(*flags):
    """The flat and cumulative value of each function."""
    text = pprof("-top", "-nodefraction=0", "-nodecount=0", *flags)
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", text, re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_folded(export):
    flags = viewing.mixed()
    assert export("folded", *flags).stdout == (
        "[softirq:NET_RX];handle_softirqs;net_rx_action;udp_rcv 25\n"
        "app;main;emit;copy 10\n"
        "app;main;parse;check 20\n"
        "app;main;parse;scan;copy 40\n"
        "other;serve;emit 5\n"
    )
    billed = folded_counts(export("folded", "--irq-in-task", "--period", *flags).stdout)
    assert billed[f"app;main;emit;{viewing.RECEIVE}"] == 25000


@pytest.mark.threads
def test_random_stacks_come_back_whole_on_any_number_of_threads(export):
    draw, recording, expected = random.Random(1), Recording(), Counter()
    for _ in range(30000):
        stack = ";".join(draw.choices("abcdef", k=draw.randint(1, 12)))
        recording.sample(stack)
        expected[f"app;{stack}"] += 1
    flags = recording.write()
    assert folded_counts(export("folded", "--num-thread", 3, *flags).stdout) == expected
    for kind in ("svg", "html"):
        assert len({export(kind, "--num-thread", count, *flags).stdout for count in (1, 3)}) == 1

    # The image has every path of at least a tenth of a pixel: 3 samples of these, in 1,168.
    totals = Counter()
    for stack, count in expected.items():
        totals.update({stack[:end]: count for end in range(len("app"), len(stack) + 1, 2)})
    _, *drawn = (count for _, count, _ in svg_frames(export("svg", *flags).stdout))
    assert drawn == [count for _, count in sorted(totals.items()) if count >= 3]


def test_svg_widths_and_notes(export):
    image = export("svg", *viewing.mixed()).stdout
    (_, total, whole), *frames = svg_frames(image)
    assert total == 100
    assert sorted(count for name, count, _ in frames if name == "copy") == [10, 40]
    assert all(width == pytest.approx(whole * count / 100) for _, count, width in frames)
    assert "kernel 75.0%, softirq 25.0%" in image
    assert "traffic: total 700 B" in image and "Quality:" in image


def test_firefox_stacks_times_and_counters(export):
    profile = json.loads(export("firefox", *viewing.spiked()).stdout)
    assert firefox_stacks(profile) == {
        ("app", "main", "think"): 700,
        ("app", "main", "load", "copy"): 100,
        ("app", "main", "save", "copy"): 100,
        ("[softirq:NET_RX]", "handle_softirqs", "net_rx_action", "udp_rcv"): 100,
    }
    app, interrupt = profile["threads"]
    assert app["samples"]["time"] == list(range(5, 9000, 10))
    categories = [category["name"] for category in profile["meta"]["categories"]]
    assert {categories[index] for index in interrupt["frameTable"]["category"]} == {"softirq"}
    assert profile["counters"][0]["category"] == "Bandwidth"
    reads = profile["counters"][0]["samples"]
    assert [time for time, count in zip(reads["time"], reads["count"]) if count > 10] == [
        5000,
        6000,
    ]


def test_counters_csv(export):
    flags = viewing.mixed()
    assert export("counters-csv", *flags).stdout == (
        "time,cpu,event,value,unit\n1.000000000,-1,traffic,0,B\n2.000000000,-1,traffic,700,B\n"
    )
    assert export("counters-csv", "--time", "1.5,", *flags).stdout.count("traffic") == 1


@needs("go")
def test_pprof_labels(export):
    export("pprof", "-o", "out.pb.gz", *viewing.spiked())
    by_samples = "-sample_index=samples"
    for label in ("context=softirq", "irq=NET_RX", "cpu=1", "thread=softirq"):
        assert pprof_top(by_samples, f"-tagfocus={label}")["udp_rcv"] == (100, 100)
        assert "think" not in pprof_top(by_samples, f"-tagfocus={label}")
    for label in ("context=kernel", "cpu=0", f"tid={perfdata.PID}", "thread=app"):
        assert pprof_top(by_samples, f"-tagfocus={label}")["main"] == (0, 900)
    assert re.search("traffic: total 18080 B.*\nQuality:", pprof("-comments"))


@needs("go", "readelf")
@pytest.mark.parametrize("recorder", ["cleanperf", "perf"])
def test_pprof_agrees_with_report(request, cleanperf, export, program, recorder):
    binary = program("wordcount")
    request.getfixturevalue(recorder)(
        "record", "-o", "perf.data", "-g", "--user-callchains", "-e", "cpu-clock:u", binary, 2
    )
    export("pprof", "-o", "out.pb.gz")
    report = cleanperf.report("--sort", "symbol")
    top = pprof_top("-sample_index=samples", "-noinlines")
    assert {name: flat for name, (flat, _) in top.items() if flat} == viewing.self_samples(report)

    (event,) = report["events"]
    main = next(row for row in event["rows"] if row["symbol"] == "main")
    timed = pprof("-top", "-unit=ns")
    assert f"of {event['period']}ns total" in timed
    assert re.search(rf" {main['children_period']}ns +\S+% +main$", timed, re.MULTILINE)
    assert re.search(r"Build ID: \w+", run("readelf", "-n", binary).stdout)[0] in timed
    assert re.search(r"\dms +\d+:\s+while \(\*link && strcmp", pprof("-list=find_word", "-unit=ms"))


@pytest.mark.parametrize(
    "filters, samples",
    [
        ((), 1000),
        (("--no-irq",), 900),
        (("--context", "irq"), 100),
        (("--cpu", 1), 100),
        (("--time", "2,4"), 200),
        (("--where", "traffic > 100"), 200),
        (("--symbols", "think"), 700),
        (("--comms", "[softirq:NET_RX]"), 100),
    ],
)
def test_filters_are_those_of_report(cleanperf, export, filters, samples):
    flags = (*viewing.spiked(), *filters)
    assert cleanperf.report(*flags)["events"][0]["samples"] == samples
    assert sum(folded_counts(export("folded", *flags).stdout).values()) == samples
    assert next(svg_frames(export("svg", *flags).stdout))[1] == samples
    assert firefox_stacks(json.loads(export("firefox", *flags).stdout)).total() == samples


@each_capture(lambda row: ";" in row["events"] or row["skid"])
def test_every_sample_of_a_capture(cleanperf, export, row):
    flags = ("-i", capture(row["file"]))
    totals = [event["samples"] for event in cleanperf.report(*flags)["events"] if event["samples"]]
    assert firefox_stacks(json.loads(export("firefox", *flags).stdout)).total() == sum(totals)
    roots = (count for name, count, _ in svg_frames(export("svg", *flags).stdout) if name == "all")
    assert list(roots) == totals
    folded = export("folded", *flags)
    assert sum(folded_counts(folded.stdout).values()) == totals[0]
    assert re.findall(r"that one's (\d+) sample", folded.stderr) == list(map(str, totals[1:]))


def test_chooses_events(export):
    events = [perfdata.Event("cycles:u"), perfdata.Event("faults", id=2)]
    samples = [events[0].sample(0x1000)] * 3 + [events[1].sample(0x2000)] * 4
    Path("perf.data").write_bytes(perfdata.file(events, samples))
    assert export("folded", "-e", "cycles").stdout.endswith(" 3\n")
    assert export("folded", "-e", "faults").stdout.endswith(" 4\n")
    assert "choose from cycles:u, faults" in export("folded", "-e", "misses", status=1).stderr


def test_an_unnamed_frame_is_drawn_with_its_binary(export):
    event = perfdata.Event()
    records = [event.mmap("/gone/libold.so", 0x10000, 0x1000), event.sample(0x10123)]
    Path("perf.data").write_bytes(perfdata.file([event], records))
    assert [name for name, _, _ in svg_frames(export("svg").stdout)][-1] == "libold.so@0x123"


def test_hostile_names_stay_text(export):
    flags = viewing.hostile()
    names = set(viewing.HOSTILE_NAMES.values())
    assert folded_counts(export("folded", *flags).stdout) == {
        f"{name.replace(';', ':')};main;<img/src=x>": 1 for name in names
    }
    drawn = {name for name, _, _ in svg_frames(export("svg", "--title", "]]><a>", *flags).stdout)}
    assert drawn == names | {"all", "main", "<img/src=x>"}
    stacks = firefox_stacks(json.loads(export("firefox", *flags).stdout))
    assert stacks == {(name, "main", "<img/src=x>"): 1 for name in names}
    last_read = list(csv.reader(export("counters-csv", *flags).stdout.splitlines()))[-1]
    assert last_read[2:] == ['\'=1+1,"x"', "5", "</b>"]


@needs("go")
def test_hostile_names_in_pprof(export):
    export("pprof", "-o", "out.pb.gz", *viewing.hostile())
    assert set(re.findall(r"%\): (.*)", pprof("-tags"))) >= set(viewing.HOSTILE_NAMES.values())


def test_a_symbol_with_separators_is_one_folded_frame(cleanperf, export, program):
    cleanperf("record", "-g", program("odd_names"))
    stacks = Counter(folded_counts(export("folded").stdout))
    comm, *_, caller, leaf = stacks.most_common(1)[0][0].split(";")
    assert (comm, caller, leaf) == ("a:b??\ufffd 1", "run<void (*)()>", "hot::<[u8: 32]>")


@pytest.mark.parametrize("kind", FORMATS)
def test_says_why_it_is_empty(export, kind):
    Recording().write()
    assert re.search("no samples|no counter reads", export(kind, "-o", "out").stderr)
    if kind != "counters-csv":
        complaint = export(kind, "-o", "out", "--comms", "absent", *viewing.mixed()).stderr
        assert "filters" in complaint


@pytest.mark.parametrize("kind", FORMATS)
def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(export, kind):
    flags = viewing.mixed()
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert export(kind, *flags, stdout=pipe).stderr == ""
    with open("/dev/full", "w") as full:
        assert "No space" in export(kind, *flags, stdout=full, status=1).stderr


def test_the_suffix_picks_the_format(cleanperf):
    flags = viewing.mixed()
    starts = {"a.HTML": b"<!DOC", "a.svg": b"<?xml", "a.pb.gz": b"\x1f\x8b", "a.csv": b"time,"}
    for name, start in starts.items():
        cleanperf("export", "-o", name, *flags)
        assert Path(name).read_bytes().startswith(start)
    assert "--format" in cleanperf("export", "-o", "a.txt", status=2).stderr


def test_reads_a_pipe(export):
    flags = viewing.mixed()
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as cat:
        piped = export("folded", "-i", "-", *flags, stdin=cat.stdout)
    assert piped.stdout == export("folded", *flags).stdout


def test_a_failure_harms_no_file(export):
    viewing.mixed()
    recording = Path("perf.data").read_bytes()
    Path("old.svg").write_text("old")
    assert "is an input" in export("svg", "-o", "./perf.data", status=2).stderr
    export("svg", "-o", "old.svg", "-e", "absent", status=1)
    assert (Path("perf.data").read_bytes(), Path("old.svg").read_text()) == (recording, "old")
