"""record and stat from end to end on a simulated PMU, checked against its ledger."""
import csv
import json
import re
from pathlib import Path

import pytest

import perfdata
import support
from machines import FakeHost
from perfdata import Kind
from stacks import SHAPES, assert_whole, parse_folded

pytestmark = [support.needs_root, pytest.mark.threads]

PERIOD = ["-c", "500009"]
OWN_FAILURE = 125


@pytest.fixture
def spin(program):
    return [program("spin", "-O2", "-no-pie"), "100"]


def total(events, key):
    return sum(event["quality"][key] for event in events)


@pytest.mark.parametrize("machine", ["haswell", "skylake", "icelake", "alderlake", "zen4"])
def test_precise_samples_all_arrive(cleanperf, spin, machine):
    host = FakeHost(machine)
    host("record", "-e", "cycles:pp", *PERIOD, *spin)
    events = cleanperf.report()["events"]
    assert sum(event["samples"] for event in events) == host.total("samples") > 50
    assert total(events, "exact_ip") == host.total("exact") == host.total("samples")
    assert support.share(max(events, key=lambda event: event["samples"]), symbol="churn") > 0.8


def test_an_open_that_succeeds_is_no_exact_ip(cleanperf, spin):
    recorded = FakeHost("arm64")("record", "-e", "cycles:pp", *spin)
    assert "without precision" in recorded.stderr
    assert total(cleanperf.report()["events"], "exact_ip") == 0


@pytest.mark.parametrize("batch", [40, 100000], ids=["a little late", "after the exit"])
def test_late_batches_keep_their_mappings(cleanperf, perf, program, batch):
    libraries = [
        program("two_libraries", "-O1", "-shared", "-fPIC", f"-DSPINNER={name}")
        for name in ("first", "second")
    ]
    host = FakeHost("skylake", batch=batch)
    # The shell outlives its child, so that the recorder sees the exit long before the samples.
    workload = ["sh", "-c", '"$@"; sleep 0.6', "sh", program("two_libraries"), *libraries]
    host("record", "-e", "cycles:pp", *PERIOD, *workload)
    assert host.total("overtaken") > 0

    (event,) = cleanperf.report()["events"]
    assert event["samples"] == host.total("samples")
    for name in ("first", "second"):
        assert support.share(event, symbol=name, comm="two_libraries") > 0.3
    by_perf = perf("script", "-G", "-F", "ip,sym").stdout.split()
    for name in ("first", "second"):
        assert by_perf.count(name) == round(support.share(event, symbol=name) * event["samples"])


def test_batches_without_timestamps(cleanperf, spin):
    host = FakeHost("haswell")
    assert "no timestamps" in host("record", "--large-pebs", *spin).stderr
    (event,) = cleanperf.report()["events"]
    assert event["samples"] == host.total("samples")
    assert support.share(event, symbol="churn", comm="spin") > 0.8


def test_collisions_are_counted_once_and_apart_from_losses(cleanperf, spin):
    host = FakeHost("haswell")
    recorded = host("record", "-e", "cycles:pp,instructions:pp", *PERIOD, *spin)
    assert "keeps step" in recorded.stderr
    for config, event in enumerate(cleanperf.report()["events"]):
        own = [entry for entry in host.ledger() if entry["config"] == config]
        assert event["quality"]["collisions"] == sum(entry["collisions"] for entry in own) > 0
        assert event["samples"] == sum(entry["samples"] for entry in own)
        assert event["quality"]["lost"] == 0


def test_chosen_periods_do_not_collide(cleanperf, spin):
    host = FakeHost("haswell")
    recorded = host("record", "--large-pebs", "-e", "cycles,instructions", *spin)
    assert host.total("samples") > 50 and host.total("collisions") == 0
    assert "keeps step" not in recorded.stderr


@support.needs("nm")
@pytest.mark.parametrize("policy, repairs", [("best-effort", True), ("downgrade", False)])
def test_conflict_is_announced_and_noted(cleanperf, spin, policy, repairs):
    churn = re.search(r"(\w+) t churn", support.run("nm", spin[0]).stdout)[1]
    host = FakeHost("ivybridge", branch_target=int(churn, 16))
    flags = ["-e", "cycles:upp", "-j", "any_call,u", "--precise-conflict", policy]
    assert "downgraded to precision 1" in host("record", *flags, *spin).stderr
    assert "downgraded to precision 1" in cleanperf("report", "--header-only").stdout
    (event,) = cleanperf.report("--no-branch-stack")["events"]
    assert (event["quality"]["fixed_ip"] > 0) == repairs
    assert event["quality"]["exact_ip"] == 0


def test_unknown_cpu_is_probed_and_says_so(spin):
    host = FakeHost("unknown")
    assert (
        "was probed: the kernel accepts precision 2" in host("record", "-ecycles:P", "true").stderr
    )
    assert "downgraded" in host("record", "-e", "cycles:upp", "-j", "cond", "true").stderr
    refused = host("record", "-e", "cycles:ppp", "true", status=OWN_FAILURE)
    assert "use -e cycles:pp," in refused.stderr


@pytest.mark.parametrize("machine, event", [("icelake", "cycles:pp"), ("zen3", "branch-brs")])
def test_perf_reads_our_branch_stacks(perf, spin, machine, event):
    host = FakeHost(machine)
    host("record", "-e", event, "-b", *PERIOD, *spin)
    stacks = perf("script", "-F", "brstack").stdout
    assert stacks.count("0x1000/0x2000/M") == host.total("samples") > 50


def test_group_too_large_for_the_counters():
    host, group = FakeHost("skylake"), "{r1,r2,r3,r4,r5}"
    assert "{...}:W" in host("stat", "-e", group, "true", status=OWN_FAILURE).stderr
    host("stat", "-e", f"{group}:W", "true")
    assert len(host.ledger()) >= 5


def test_refusal_that_sysfs_did_not_foretell():
    host = FakeHost("skylake", max_precise=0)
    assert "use :P" in host("record", "-e", "cycles:p", "true", status=OWN_FAILURE).stderr


def growth(host, configs, socket):
    """What the socket's boxes counted between their first and last reads."""
    entries = [entry for entry in host.ledger() if entry["config"] in configs]
    entries = [entry for entry in entries if entry["pmu"] != "cpu"]
    assert len({(entry["pmu"], entry["cpu"]) for entry in entries}) == len(entries)
    own = [entry for entry in entries if bool(entry["cpu"]) == bool(socket)]
    return sum(entry["last_value"] - entry["first_value"] for entry in own)


# A machine, a set, the size of one count, and each counter's config and socket.
SETS = [
    ("icelake", "memory-bandwidth", 64, {"memory-read.socket0": (0xF04, 0)}),
    ("icelake", "power", 2**-32, {"power-pkg.socket1": (2, 1), "power-ram.socket0": (3, 0)}),
    ("skylake", "memory-bandwidth", 64, {"memory-read": (1, 0), "memory-write": (2, 0)}),
    ("alderlake", "memory-bandwidth", 64, {"memory-write": (0x30FF, 0)}),
    ("zen4", "memory-bandwidth", 64, {"memory-write.socket1": (0x20A, 1)}),
]


@pytest.mark.parametrize("machine, name, scale, counters", SETS)
def test_record_reads_a_set(cleanperf, spin, machine, name, scale, counters):
    host = FakeHost(machine)
    host("record", "--read", name, *spin)
    totals = {counter["name"]: counter["total"] for counter in cleanperf.report()["counters"]}
    rows = list(csv.DictReader(cleanperf("export", "--format=counters-csv").stdout.splitlines()))
    for counter, (config, socket) in counters.items():
        expected = growth(host, {config}, socket) * scale
        assert expected > 0 and totals[counter] == pytest.approx(expected)
        series = [float(row["value"]) for row in rows if row["event"] == counter]
        assert sum(series) == pytest.approx(expected, rel=1e-4)
    rate = r"mean [\d.]+ " + ("[MG]B/s" if scale == 64 else "W")
    assert re.search(rate, cleanperf("report", "--stdio").stdout)


@pytest.mark.parametrize("machine, name, scale, counters", SETS)
def test_stat_counts_a_set(spin, machine, name, scale, counters):
    host = FakeHost(machine)
    host("stat", "--json", "-o", "counts", "-e", name, *spin)
    lines = [json.loads(line) for line in Path("counts").read_text().splitlines() if "{" in line]
    values = {line["event"]: float(line["counter-value"]) for line in lines if "event" in line}
    for counter, (config, socket) in counters.items():
        expected = growth(host, {config}, socket) * scale
        assert expected > 0 and values[counter] == pytest.approx(expected, abs=1e-6)


def test_multiplexed_boxes_are_scaled(cleanperf, spin):
    host = FakeHost("skylake", uncore_sharers=4)
    host("record", "--read", "uncore_imc/data_reads/", *spin)
    (counter,) = cleanperf.report()["counters"]
    assert counter["unit"] == "MiB"
    assert counter["total"] == pytest.approx(growth(host, {1}, 0) * 4 * 64 / 2**20, rel=1e-3)


def test_uncore_event_in_place_of_a_sampled_one_is_read(cleanperf, perf, spin):
    host = FakeHost("icelake")
    assert "cannot sample" in host("record", "-e", "imc/cas_count_read/", *spin).stderr
    report = cleanperf.report()
    assert [counter["name"] for counter in report["counters"]] == ["imc/cas_count_read/"]
    kinds = [record.kind for record in perfdata.records(Path("perf.data").read_bytes())]
    assert len(perf("script", "-G").stdout.splitlines()) == kinds.count(Kind.SAMPLE) > 0


def test_counter_reads_beside_batched_samples(cleanperf, spin):
    host = FakeHost("icelake")
    host("record", "-e", "cycles:pp", *PERIOD, "--read", "memory-bandwidth", *spin)
    assert any(entry["batched"] for entry in host.ledger())
    (event,) = cleanperf.report("--where", "memory-read.socket0 > 0")["events"]
    assert event["samples"] > 0.9 * host.total("samples")


@support.needs_two_cpus
@pytest.mark.parametrize("machine", ["skylake", "alderlake"])
def test_moving_between_cpus_is_no_multiplexing(spin, machine):
    script = 'taskset -c 0 "$@"; taskset -c 1 "$@"'
    done = FakeHost(machine)("record", "--", "sh", "-c", script, "sh", *spin)
    assert "wrote" in done.stderr and "multiplexed" not in done.stderr


def test_a_backlog_is_unwound_on_more_threads(cleanperf, perf, program):
    shapes = program("stack_shapes", "-O2", "-fomit-frame-pointer", "-fno-builtin", "-pthread")
    counting = "stat", "-x,", "-e", "sched:sched_process_fork", "-o", "started"
    sampling = "-g", "--unwind", "user", "-e", "cycles:u", "-c", 1_000_003, "-m", "64M"
    started = []
    for replays in (0, 63):
        host = FakeHost("skylake", replays=replays)
        perf(*counting, *host.prefix, "record", *sampling, shapes, "thread", 1, 0.4)
        started.append(int(re.search(r"^\d+", Path("started").read_text(), re.M)[0]))
        stacks = parse_folded(cleanperf("export", "--format", "folded", "--no-inline").stdout)
        assert stacks.total() == host.total("samples")
        assert_whole(stacks, *SHAPES["thread"])
    assert started[1] > started[0]
