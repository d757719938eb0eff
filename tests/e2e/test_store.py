"""The agent and its readers, with a folder and with ClickHouse."""
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from storing import at, needs_clickhouse, put, steady, total, varied
from support import FIXTURES, needs_root, share, wait_until
from synthetic import counts
from workloads import clickhouse

_names = (f"store-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def server():
    with clickhouse.servers() as (started,):
        yield started


@pytest.fixture(params=["folder", pytest.param("clickhouse", marks=needs_clickhouse)])
def place(request):
    if request.param == "folder":
        return "store"
    return f"{request.getfixturevalue('server').url}/{next(_names)}"


def figures(report):
    return [
        (
            event["name"],
            event["samples"],
            event["period"],
            event["quality"],
            sorted(map(repr, event["rows"])),
        )
        for event in report["events"]
    ]


def assert_same_as_recording(cleanperf, place, recording, *views):
    for view in views:
        flags = view.split()
        assert figures(cleanperf.report("-i", place, *flags)) == figures(
            cleanperf.report(*recording, *flags)
        ), view


def test_a_made_up_recording_keeps_its_figures(cleanperf, place):
    put(cleanperf, place, varied(seed=1))
    recording = "-i", "stored.data", "--kallsyms", "kallsyms"
    views = (
        "",
        "--no-children",
        "-s context,irq",
        "--irq-in-task",
        "--exclude-idle --no-irq",
        "-S copy",
        "--max-stack 3",
    )
    assert_same_as_recording(cleanperf, place, recording, *views)
    folded = [
        sorted(cleanperf("export", "--format", "folded", *words).stdout.split("\n"))
        for words in (recording, ("-i", place))
    ]
    assert folded[0] == folded[1] and len(folded[0]) > 500
    ours, theirs = (cleanperf.report(*words)["counters"][0] for words in (("-i", place), recording))
    assert (ours["name"], ours["unit"], ours["total"]) == ("traffic", "B", theirs["total"])


def test_a_real_recording_keeps_its_figures(cleanperf, place, program):
    work = (
        f"{program('waits', '-O2', '-g', '-pthread')} 0.05 2; {program('wordcount', '-O2', '-g')} 1"
    )
    cleanperf("record", "--off-cpu", "sh", "-c", work)
    cleanperf("agent", "--store", place, "--import", "perf.data", "--flush", 0.2)
    views = (
        "",
        "--no-inline",
        "--wall -s wait,waker,waker_symbol,user_symbol",
        "--wall --exclude-idle",
        "--own-softirq -s context",
    )
    assert_same_as_recording(cleanperf, place, (), *views)


def test_namesakes_stay_apart_and_builds_join(cleanperf, place, program):
    for level in "-O1", "-O2":
        shutil.copy(program("spin", level), "spin")
        cleanperf("record", "./spin", 30)
        cleanperf("agent", "--store", place, "--import", "perf.data", "--label", "part=builds")
        os.remove("spin")
    rows = cleanperf.report("-i", place, "-s", "symbol")["events"][0]["rows"]
    assert [row["symbol"] for row in rows if "churn" in row["symbol"]] == ["churn"]
    cleanperf("record", program("namesakes", "-O2", "-g"))
    cleanperf("agent", "--store", place, "--import", "perf.data", "--label", "part=names")
    ours, theirs = (
        sorted(counts(cleanperf.report(*words), "symbol").values())
        for words in (("-i", place, "--label", "part=names"), ())
    )
    assert ours == theirs


@pytest.fixture
def fleet(cleanperf, place):
    put(cleanperf, place, steady(60, parse=3), "host=a", "service=api")
    put(
        cleanperf,
        place,
        steady(30, start=30, parse=2, emit=5),
        "host=b",
        "service=api",
        "zone=x' OR 1 --\\",
    )
    put(cleanperf, place, steady(60, vacuum=1), "host=c", "service=db")
    return place


def test_times_and_labels_select(cleanperf, fleet):
    for flags, expected in {
        (): 450,
        ("--label", "service=api"): 390,
        ("--label", "service=api", "--label", "host=b"): 210,
        ("--label", "host=a", "--label", "host=c"): 240,
        ("--label", "zone=x' OR 1 --\\"): 210,
        ("--since", at(40)): 220,
        ("--since", at(10), "--until", at(40), "--label", "host=b"): 70,
        ("--until", at(20).lower().replace("t", " ").replace("+00:00", "z")): 80,
        ("--since", "9999d"): 450,
    }.items():
        assert total(cleanperf, fleet, *flags) == expected, flags
    assert counts(
        cleanperf.report("-i", fleet, "-s", "host,label.service,label.zone"),
        "host",
        "label.service",
        "label.zone",
    ) == {"a api -": 180, "b api x' OR 1 --\\": 210, "c db -": 60}
    by_time = cleanperf.report("-i", fleet, "-s", "time", "--time-quantum", "30s")
    assert list(counts(by_time, "time").values()) in ([120, 330], [330, 120])
    assert "3 hosts from 2026" in cleanperf("report", "-i", fleet).stdout


@pytest.mark.parametrize("flags", [("--since", "1s"), ("--label", "service=' OR 1 OR '")])
def test_an_empty_answer_says_what_there_is(cleanperf, fleet, flags):
    said = cleanperf("report", "-i", fleet, *flags, status=1, env={"TZ": "UTC"}).stderr
    assert f"it holds {at(0)} to {at(60)}, of the hosts a, b, c" in said and "service=db" in said


def test_a_time_without_an_agent_is_a_gap(cleanperf, place):
    put(cleanperf, place, steady(20, parse=2))
    put(cleanperf, place, steady(20, start=60, parse=2))
    assert "50.0% of the time is a gap (40 s" in cleanperf("report", "-i", place).stdout


def test_diff_is_per_second_with_hosts_as_repeats(cleanperf, place):
    for host in "abc":
        put(cleanperf, place, steady(60, parse=20, emit=10), f"host={host}", "version=1")
    for host, seconds in ("a", 20), ("b", 30):
        put(
            cleanperf,
            place,
            steady(seconds, start=60, parse=20, emit=15),
            f"host={host}",
            "version=2",
        )
    for sides in f"--until {at(60)} -- --since {at(60)}", "--label version=1 -- --label version=2":
        result = cleanperf.json("diff", "--json", "-i", place, *sides.split())
        rows = {row["symbol"]: row for row in result["events"][0]["rows"]}
        assert result["per_second"] and not result["paired"]
        assert (len(result["before"]), len(result["after"])) == (3, 2)
        assert [rows["emit"][side]["period"] for side in ("before", "after")] == pytest.approx(
            (10000, 15000)
        )
        assert rows["emit"]["significant"] and not rows["parse"]["significant"]
    text = cleanperf(
        "diff",
        "-i",
        place,
        "--label",
        "host=a",
        "--label",
        "version=1",
        "--",
        "--label",
        "version=2",
    ).stdout
    assert "in events/s\n" in text


@pytest.mark.threads
def test_the_agent_stores_every_sample_of_its_command(cleanperf, place, program):
    work = f"for i in 1 2 3 4; do {program('touch_pages')} 500; sleep 0.1; done"
    cleanperf(
        "agent",
        "--store",
        place,
        "--flush",
        0.1,
        "-e",
        "page-faults",
        "-c",
        1,
        "--read",
        "page-faults",
        "sh",
        "-c",
        work,
    )
    report = cleanperf.report("-i", place, "--no-children", "-s", "symbol")
    assert report["events"][0]["samples"] == report["counters"][0]["total"]
    assert max(counts(report, "symbol").values()) == pytest.approx(2000, abs=8)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_all_stored(cleanperf, place, program, background, number):
    target = background(program("spin"), 10**6)
    command = "agent", "--store", place, "-F", 999, "--flush", 0.3, "-p", target.pid
    agent = background(*cleanperf.prefix, *command, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: not cleanperf("report", "-i", place, status=None).returncode)
    agent.send_signal(number)
    said = agent.communicate()[1]
    assert agent.returncode == 0 and f"took {total(cleanperf, place)} samples" in said


@needs_root
def test_the_whole_machine_by_cgroup(cleanperf, place, program, cgroup):
    work = f"echo $$ >{cgroup}/cgroup.procs; exec {program('spin')} 400"
    cleanperf(
        "agent", "--store", place, "-a", "-F", 499, "--flush", 0.2, "--off-cpu", "sh", "-c", work
    )
    mine = cleanperf.report("-i", place, "--label", f"cgroup=/{cgroup.name}", "-s", "cgroup,symbol")
    assert share(mine["events"][0], cgroup=f"/{cgroup.name}", symbol="churn") > 0.8


def test_an_ordinary_users_agent(unprivileged, program):
    unprivileged("agent", "--store", "store", "-F", 999, program("spin"), 100)
    assert share(unprivileged.report("-i", "store")["events"][0], symbol="churn") > 0.8


def segments():
    return sorted(Path("store").glob("*.segment"))


def test_merging_counts_nothing_twice_wherever_it_stops(cleanperf, program, background):
    """Puts back the files that a merge had replaced, as a crash before their removal would."""
    flags = "--store", "store", "--flush", 0.1, "-F", 999, "--timeout", 3500
    agent = background(
        *cleanperf.prefix,
        "agent",
        *flags,
        program("spin"),
        10**6,
        stderr=subprocess.PIPE,
        text=True,
    )
    seen = {}

    def has_ended():
        for path in segments():
            try:
                seen[path] = path.read_bytes()
            except FileNotFoundError:
                pass
        return agent.poll() is not None

    wait_until(has_ended, 120)
    if len(seen) < 16:
        pytest.skip("the machine is too slow for a merge")
    taken = f"took {total(cleanperf, 'store')} samples"
    assert len(segments()) < len(seen) - 8 and taken in agent.stderr.read()
    for path, content in seen.items():
        path.write_bytes(content)
    assert f"took {total(cleanperf, 'store')} samples" == taken


def test_old_and_surplus_segments_go(cleanperf, program):
    put(cleanperf, "store", steady(10, parse=1))
    Path("store/notes.txt").write_text("mine")
    (old,) = segments()
    cleanperf("agent", "--store", "store", "--retain", "9999d", "true")
    assert old.exists()
    cleanperf(
        "agent",
        "--store",
        "store",
        "--max-size",
        "4K",
        "--flush",
        0.1,
        "--timeout",
        1500,
        program("spin"),
        10**6,
    )
    assert not old.exists() and 0 < sum(path.stat().st_size for path in segments()[:-1]) <= 4096
    assert Path("store/notes.txt").read_text() == "mine"


def test_a_damaged_segment_is_left_out_and_named(cleanperf):
    put(cleanperf, "store", steady(10, parse=1))
    put(cleanperf, "store", steady(10, start=10, parse=2))
    segments()[0].write_bytes(segments()[0].read_bytes()[:-9] + bytes(9))
    done = cleanperf("report", "-i", "store")
    assert (
        "Samples: 20 " in done.stdout
        and f"1 damaged segment left out, such as {segments()[0].name}" in done.stderr
    )
    assert not cleanperf.report("-i", "store")["complete"]


@needs_root
def test_a_full_disk_leaves_a_gap(cleanperf, program):
    script = f"""mkdir store; mount -t tmpfs -o size=256k none store
        {cleanperf.prefix[0]} agent --store store --flush 0.1 -F 999 sh -c \\
            'cat /dev/zero >store/fill; {program("spin")} 500; rm store/fill; {program("spin")} 100'
        {cleanperf.prefix[0]} report -i store"""
    done = cleanperf.under("unshare", "--mount", "sh", "-ec", script)()
    dropped = done.stderr.split("and dropped ")[1].split()[0]
    assert "No space left" in done.stderr and f"dropped ({dropped}: a gap of" in done.stdout


def test_the_fixture_of_version_1(cleanperf):
    report = cleanperf.report(
        "-i", FIXTURES / "store-1", "--no-children", "-s", "host,label.service,symbol"
    )
    assert counts(report, "host", "label.service", "symbol") == {
        "a api parse": 90,
        "a api emit": 30,
    }


@needs_clickhouse
def test_the_tables_of_version_1(cleanperf, server):
    for statement in (FIXTURES / "store-1.sql").read_text().split(";\n")[:-1]:
        server.query(statement)
    put(cleanperf, f"{server.url}/fixture", steady(10, start=30, parse=1))
    assert counts(cleanperf.report("-i", f"{server.url}/fixture"), "symbol") == {
        "parse": 100,
        "emit": 30,
    }


@needs_clickhouse
def test_the_manuals_query(cleanperf, server):
    put(cleanperf, f"{server.url}/profiles", steady(60, parse=3, emit=1), "service=api")
    sql = (FIXTURES.parents[1] / "docs/store.md").read_text().split("```sql")[1].split("```")[0]
    rows = server.query(
        sql.strip().replace("$__timeFilter(time)", "1").replace("cpu-clock", "cycles")
    ).decode()
    assert [row.split("\t")[0] for row in rows.splitlines()] == ["parse", "emit"]


@pytest.mark.parametrize(
    "words, status, said",
    [
        ("agent true", 2, "needs a store"),
        ("agent --store store --label api true", 2, "NAME=VALUE"),
        ("agent --store store --label a=1 --label a=2 true", 2, "one name"),
        ("agent --store store --retain 7 true", 2, "as in 30s"),
        ("agent --store store --flush 0 true", 2, "0.1 s to a day"),
        ("agent --store store --spool x true", 2, "a server"),
        ("agent --store stored.data true", 1, "write to the folder"),
        ("agent --store ftp://127.0.0.1/x true", 2, "http[s]://"),
        ("agent --store http://127.0.0.1:1 true", 2, "names no ClickHouse database"),
        ("agent --store store no-such-command", 1, "no-such-command"),
        ("report -i store --since yesterday", 2, "2026-01-31T14:03"),
        ("report -i store --since 1h --until 2h", 2, "--since 2h --until 1h"),
        ("report -i store -s srcline", 1, "keeps no srcline"),
        ("report -i store --pid 1", 1, "keeps no CPUs, processes"),
        ("report -i store --time 1,2", 2, "--since"),
        ("report -i stored.data --since 1h", 1, "not a store"),
        ("report -i stored.data -s label.x", 1, "cleanperf agent"),
        ("script -i store", 1, "no single samples"),
        ("annotate -i store", 1, "no single samples"),
        ("export -i store --format firefox", 1, "single samples"),
        ("diff -i store --since 1h", 2, "two parts of a store"),
    ],
)
def test_refusals(cleanperf, words, status, said):
    put(cleanperf, "store", steady(1, parse=2))
    assert said in cleanperf(*words.split(), status=status).stderr


def test_several_recordings_add_up(cleanperf, program):
    for name, steps in ("one.data", 30), ("two.data", 60):
        cleanperf("record", "-g", "-o", name, program("spin", "-O2", "-g"), steps)
    # All interrupts have the tid -1, so their comm tells their rows apart.
    for keys in "comm,dso,symbol", "comm,tid,srcline", "host,symoff":
        parts = [cleanperf.report("-i", name, "-s", keys) for name in ("one.data", "two.data")]
        merged = cleanperf.report("-i", "one.data", "-i", "two.data", "-s", keys)
        for field in "samples", "children_period":
            one, two, both = (
                counts(report, *keys.split(","), field=field) for report in (*parts, merged)
            )
            assert both == {key: one.get(key, 0) + two.get(key, 0) for key in {*one, *two}}
    for kind in "html", "pprof", "firefox", "svg":
        cleanperf("export", "-i", "one.data", "-i", "two.data", "--format", kind, "-o", "out")
    assert (
        "is an input"
        in cleanperf(
            "export",
            "-i",
            "one.data",
            "-i",
            "two.data",
            "--format",
            "svg",
            "-o",
            "two.data",
            status=None,
        ).stderr
    )
    assert (
        "report and export merge"
        in cleanperf("script", "-i", "one.data", "-i", "two.data", status=2).stderr
    )
