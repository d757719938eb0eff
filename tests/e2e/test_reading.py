"""Every form of perf.data is read, and what is not perf.data is refused by name."""
import gzip
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

import perfdata
import support
from perfdata import CHAIN_DEFERRED, CHAIN_KERNEL, KERNEL, Event, Kind, note, record, words

EVENT = Event()
IPS = [0x400000 + 16 * i for i in range(3000)]
SAMPLES = [EVENT.sample(ip, time=1000 + i) for i, ip in enumerate(IPS)]


def read(cleanperf, content, *flags, command="script", **options):
    Path("perf.data").write_bytes(content)
    return cleanperf(command, *flags, **options)


def ips(done):
    return [int(word, 16) for word in done.stdout.split()]


@pytest.mark.parametrize("form", [perfdata.file, perfdata.pipe])
@pytest.mark.parametrize("size", [64, 72, 80, 96, 112, 128, 136, 144, 176, 512])
def test_any_size_of_attribute(cleanperf, form, size):
    assert ips(read(cleanperf, form([Event(size=size)], SAMPLES[:2]), "-F", "ip")) == IPS[:2]


@pytest.mark.parametrize("form", [perfdata.file, perfdata.pipe])
@pytest.mark.parametrize("kind", [Kind.COMPRESSED, Kind.COMPRESSED2])
def test_samples_that_span_compressed_records(cleanperf, form, kind):
    records = perfdata.compressed(perfdata.zstd(b"".join(SAMPLES)), kind, piece=333)
    done = read(cleanperf, form([EVENT], records), "-F", "ip")
    assert ips(done) == IPS and "warning" not in done.stderr


@pytest.mark.parametrize("form", [perfdata.file, perfdata.pipe])
def test_either_form_comes_through_a_pipe(cleanperf, form):
    done = cleanperf("script", "-i", "-", "-F", "ip", input=form([EVENT], SAMPLES), text=False)
    assert ips(done) == IPS


def test_a_reader_outlives_the_ctrl_c_that_stops_its_recorder(background):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    reader = background(
        *(support.BINARY, "script", "-i", "-", "-F", "ip"),
        **pipes,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    content = perfdata.pipe([EVENT], SAMPLES)
    reader.stdin.write(content[:-8])  # More than a pipe holds, so the reader is reading.
    reader.stdin.flush()
    reader.send_signal(signal.SIGINT)
    assert len(reader.communicate(content[-8:])[0].split()) == len(IPS)


def test_the_folder_of_perf_record_threads(cleanperf, perf, program):
    perf("record", "--threads", "-e", "cpu-clock:u", "-o", "folder", program("spin"))
    flags = ("script", "-i", "folder", "-F", "tid,time,ip,dso")
    support.assert_lines_as_perf(cleanperf(*flags).stdout, perf(*flags).stdout)


def test_unknown_records_and_aux_data_are_skipped_and_counted(cleanperf):
    aux = record(Kind.AUXTRACE, words(len(SAMPLES[2]), 0, 0, 0, 0)) + SAMPLES[2]
    content = perfdata.file(
        [EVENT], [record(40, words(1)), SAMPLES[0], record(200), aux, SAMPLES[1]]
    )
    assert ips(read(cleanperf, content, "-F", "ip")) == IPS[:2]
    statistics = cleanperf("report", "--stats").stdout
    assert re.search(r"UNKNOWN events: +2 ", statistics)
    assert re.search(rf"AUX data bytes: +{len(SAMPLES[2])} ", statistics)
    assert cleanperf.report()["complete"]


def test_deferred_callchains_are_joined_to_their_samples(cleanperf):
    event = Event(extra=("chain",), flags=perfdata.DEFER_CALLCHAIN)
    leaf = 0xFFFFFFFF81000010

    def waiting(cookie):
        return event.sample(leaf, KERNEL, chain=[CHAIN_KERNEL, leaf, CHAIN_DEFERRED, cookie])

    user_part = event.side_record(Kind.CALLCHAIN_DEFERRED, words(7, 2, 0x10, 0x20), time=2000)
    content = perfdata.file([event], [waiting(7), waiting(7), waiting(8), user_part])
    stacks = read(cleanperf, content, "-F", "ip").stdout.strip().split("\n\n")
    assert [stack.split() for stack in stacks[:2]] == [[f"{leaf:x}", "10", "20"]] * 2
    assert cleanperf.report()["events"][0]["quality"]["truncated_stacks"] == 1


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "it is empty"),
        (b"app 100 1.000000: cycles:\n", "not a perf.data file"),
        (b"2ELIFREP" + struct.pack(">Q", 104) + bytes(200), "other byte order"),
        (b"\177ELF" + bytes(200), "it is a program"),
        (gzip.compress(b"PERFILE2", mtime=0), "zcat"),
        (b"PERFILE2" + words(104), "ends inside its header"),
        (b"PERFILE2" + words(16), "before it describes any event"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_recording_is_refused_by_name(cleanperf, content, cause):
    message = read(cleanperf, content, command="report", status=1).stderr
    assert "perf.data" in message and cause in message


def test_an_endless_stream_of_something_else_is_refused_at_once(cleanperf):
    assert "not a perf.data" in cleanperf("report", "-i", "/dev/zero", status=1).stderr


def test_the_dump_has_records_and_counter_reads_in_time_order(cleanperf):
    def counter_read(time, value):
        return words(time, 10, value) + struct.pack("<iHH", 0, 0, 0)

    records = [
        note(5, struct.pack("<dQ", 0.5, 0) + b"energy\0J\0"),
        note(6, counter_read(30, 8) + counter_read(10, 4)),
        EVENT.sample(0x40, time=40),
        EVENT.sample(0x20, time=20),
        EVENT.comm(b"app", time=5),
    ]
    dump = read(cleanperf, perfdata.file([EVENT], records), "-D", command="report").stdout
    assert re.findall(r"(\d+) (?:\S+ \S+ PERF_RECORD_)?(COMM|SAMPLE|COUNTER_READ: .* J)", dump) == [
        ("5", "COMM"),
        ("10", "COUNTER_READ: energy: 2 J"),
        ("20", "SAMPLE"),
        ("30", "COUNTER_READ: energy: 4 J"),
        ("40", "SAMPLE"),
    ]


def test_a_note_of_a_later_version_does_not_stop_the_reading(cleanperf):
    content = perfdata.file([EVENT], [note(4, b"?\0", version=2), note(99, b""), SAMPLES[0]])
    assert ips(read(cleanperf, content, "-F", "ip")) == IPS[:1]


def test_a_recording_of_format_version_1_opens_whole(cleanperf):
    """Its program is gone, and the empty --symfs hides this machine's libraries."""
    source = ("-i", support.FIXTURES / "version-1.data", "--symfs", ".")
    report = cleanperf.report(*source, "--no-children")
    (event,), (counter,) = report["events"], report["counters"]
    assert report["complete"] and (event["name"], event["samples"]) == ("cpu-clock:u", 89)
    assert (counter["name"], counter["total"], counter["reads"]) == ("page-faults:u", 622, 44)
    assert [(row["symbol"], row["samples"]) for row in event["rows"][:2]] == [
        ("__strcmp_avx2", 54),
        ("find_word.constprop.0", 8),
    ]
    done = cleanperf("script", *source, "-F", "ip,sym,srcline")
    assert "wordcount.c:28" in done.stdout and "(inlined)" in done.stdout
    assert "unknown" not in done.stdout and "warning" not in done.stderr
    assert cleanperf("report", "-D", *source).stdout.count("mark: stack-whole") == 89


def test_a_recording_of_format_version_2_opens_whole(cleanperf):
    """Its samples hold their kernel frames where perf does not look."""
    source = ("-i", support.FIXTURES / "version-2.data", "--symfs", ".")
    report = cleanperf.report(*source, "--sort", "context")
    assert report["complete"] and "child process left out" in " ".join(report["findings"])
    assert {row["context"]: row["samples"] for row in report["events"][0]["rows"]} == {
        "user": 41,
        "kernel": 39,
    }
