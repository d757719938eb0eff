"""No damaged, cut or oversized recording crashes or hangs a reader."""
import itertools
import json
import random
import resource
import subprocess
from pathlib import Path

import pytest

import perfdata
import support
from perfdata import Event, Kind, note, record, words
from support import each_capture

READERS = [
    ("report", "--stdio"),
    ("script", "--header", "--show-mmap-events", "--show-task-events", "--show-switch-events"),
    ("scrub", "-o", "out.data"),
    ("report", "--json", "--children", "--fix-ip", "--sort", "comm,dso,sym,context"),
    ("report", "-D"),
    ("export", "--format", "folded"),
    ("script", "-F", "+brstacksym,+misc,+srcline"),
    ("export", "--format", "firefox"),
    ("diff", "perf.data", "perf.data"),
    ("annotate", "--stdio"),
    ("buildid-list", "--with-hits"),
    ("export", "--format", "html"),
    ("evlist", "-v"),
]
EXTREMES = [
    0,
    1,
    7,
    0x7FFF,
    0xFFFF,
    2**31,
    2**32 - 1,
    2**61,
    2**63,
    2**64 - 8,
    2**64 - 1,
]
DAMAGES_PER_CAPTURE = 10
EVENT = Event()


def damage(content, rng):
    """Overwrites a few places in the header, the records or the sections after them."""
    start, end = perfdata.data_span(content)
    low, high = rng.choice([(8, start + 400), (start, end), (min(end, len(content) - 400), None)])
    damaged = bytearray(content)
    for _ in range(rng.choice([1, 4, 40])):
        at = rng.randrange(low, (high or len(content)) - 8) & ~1
        patch = rng.choice([words(rng.choice(EXTREMES)), rng.randbytes(8), rng.randbytes(1)])
        damaged[at : at + len(patch)] = patch
    return damaged


@each_capture()
def test_a_damaged_capture_is_read_or_refused(cleanperf, row):
    content = support.capture(row["file"]).read_bytes()
    rng = random.Random(row["file"])
    for reader in rng.sample(READERS, DAMAGES_PER_CAPTURE):
        Path("perf.data").write_bytes(damage(content, rng))
        done = cleanperf(*reader, status=None, stdout=subprocess.DEVNULL)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr), reader
        assert not [word for word in ("Sanitizer", "runtime error", "GLib") if word in done.stderr]


@each_capture(lambda row: "read-format" not in row["file"])
def test_a_cut_capture_gives_the_samples_before_the_cut(cleanperf, row):
    content = support.capture(row["file"]).read_bytes()
    start, end = perfdata.data_span(content)
    for size in (start + (end - start) * 2 // 3) | 1, end - 3:
        Path("perf.data").write_bytes(content[:size])
        done = cleanperf("report", "--json")
        report = json.loads(done.stdout)
        whole = [found for found in perfdata.records(content[:size]) if found.kind == Kind.SAMPLE]
        assert "warning" in done.stderr and not report["complete"]
        read = sum(event["samples"] for event in report["events"])
        # The whole blocks of a compressed record that is cut still unpack.
        assert read == len(whole) or (len(whole) < read <= row["samples"] and "zstd" in row["file"])


@pytest.mark.parametrize("garbage", [bytes(4096), b"\xff" * 13, record(Kind.SAMPLE)[:6] + b"\0\0"])
def test_reading_goes_on_after_a_damaged_stretch(cleanperf, garbage):
    samples = [EVENT.sample(0x1000 + i) for i in range(10)]
    Path("perf.data").write_bytes(perfdata.file([EVENT], samples[:5] + [garbage] + samples[5:]))
    done = cleanperf("script", "-F", "ip")
    assert len(done.stdout.split()) == 10
    assert f"{len(garbage)} bytes among its records are damaged" in done.stderr


def bomb(unit, megabytes, noise=0):
    """Compressed records that unpack to this much of `unit`, with `noise` bytes in each MB."""
    rng = random.Random(1)
    plain = unit * (2**20 // len(unit)) + record(200, rng.randbytes(noise))
    return perfdata.file([EVENT], perfdata.compressed(perfdata.zstd(plain) * megabytes))


def many_joins():
    event = Event(extra=("chain",))
    user_part = event.side_record(Kind.CALLCHAIN_DEFERRED, words(7, 8000, *range(1, 8001)))
    waiting = event.sample(1, chain=[perfdata.CHAIN_DEFERRED, 7])
    return perfdata.file([event], [user_part, waiting * 100_000])


def many_events():
    return perfdata.pipe([EVENT], itertools.repeat(record(Kind.ATTR, EVENT.attr()), 16384))


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: bomb(EVENT.sample(1), 20_000), "it unpacks to more than 2048 times"),
        (lambda: bomb(EVENT.comm(b"app"), 300, noise=1000), "mappings, tasks and notes"),
        (lambda: bomb(note(7, bytes(1000)), 300, noise=1000), "mappings, tasks and notes"),
        (many_joins, "deferred callchains"),
        (many_events, "more than 16384 events"),
    ],
)
def test_past_a_limit_a_file_is_refused_in_little_memory(cleanperf, make, cause):
    def cap():
        if not support.IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30))

    Path("perf.data").write_bytes(make())
    assert cause in cleanperf("report", status=1, preexec_fn=cap).stderr
