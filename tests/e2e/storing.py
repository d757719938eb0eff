"""What the tests of the stores share."""
import random
from datetime import datetime, timezone

import pytest

import viewing
from synthetic import SECOND, Recording
from workloads import clickhouse

EPOCH = 1_790_000_400  # A whole ten minutes.
needs_clickhouse = pytest.mark.skipif(not clickhouse.PROGRAM, reason="needs clickhouse-server")


def at(seconds):
    return datetime.fromtimestamp(EPOCH + seconds, timezone.utc).isoformat()


def put(cleanperf, place, recording, *labels, flags=(), **options):
    """Stores a made-up recording, whose clock starts at EPOCH."""
    names = recording.write("stored.data", EPOCH)
    words = [word for label in labels for word in ("--label", label)]
    return cleanperf(
        "agent", "--store", place, "--import", "stored.data", *names, *words, *flags, **options
    )


def steady(seconds, start=0, **per_second):
    """Each function is sampled so many times in each second, with a period of 1,000."""
    recording = Recording()
    for second in range(start, start + seconds):
        for function, count in per_second.items():
            for step in range(count):
                recording.sample(
                    f"main;{function}",
                    time=second * SECOND + 2 + step * (SECOND - 3) // max(count - 1, 1),
                )
    return recording


def varied(seed):
    """Ten minutes of uneven periods, deep stacks, odd names, idle, interrupts and a counter."""
    rng, recording = random.Random(seed), Recording()
    recording.records.append(recording.event.comm(b"swapper", pid=0))
    for pid, name in enumerate(viewing.HOSTILE_NAMES, 200):
        recording.records.append(recording.event.comm(name, pid=pid))
    recording.counter("traffic", "B")
    recording.read(SECOND, 0, 0)
    for second in range(2, 600):
        recording.read(second * SECOND, SECOND, rng.randrange(10**9))
        for step in range(rng.randrange(9)):
            path = rng.choices(["parse", "walk", "');--", "copy", "x\\y"], k=rng.randrange(6))
            pid, stack = rng.randrange(200, 206), ";".join(["main", *path]).replace(");", ")")
            if rng.random() < 0.2:
                pid, stack = 0, "cpu_startup_entry;do_idle;default_idle"
            stack += f";{viewing.RECEIVE}" * (rng.random() < 0.1)
            recording.sample(
                stack, pid=pid, time=second * SECOND + step, period=rng.choice([7, 1000, 10**12])
            )
    return recording


def total(cleanperf, place, *flags, **options):
    return sum(
        event["samples"] for event in cleanperf.report("-i", place, *flags, **options)["events"]
    )
