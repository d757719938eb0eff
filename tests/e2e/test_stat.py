"""stat without BPF: targets, layouts, repeats and exit statuses."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import support
from support import needs, needs_root, needs_two_cpus

PAGE_FAULTS = 2000


@pytest.fixture
def stat(cleanperf):
    def run(*arguments, **options):
        cleanperf("stat", "--json", "-o", "counts.json", *arguments, **options)
        return [json.loads(line) for line in Path("counts.json").read_text().splitlines()]

    return run


@pytest.fixture
def toucher(program):
    """A command that takes PAGE_FAULTS faults, and a few more to start."""
    return [program("touch_pages"), PAGE_FAULTS]


def about_page_faults(times=1):
    return pytest.approx(times * PAGE_FAULTS, abs=times * 300)


@pytest.mark.parametrize(
    "command, status",
    [
        (["true"], 0),
        (["sh", "-c", "exit 3"], 3),
        (["sh", "-c", "kill -SEGV $$"], 139),
        (["-r", "3", "sh", "-c", "test -e once && exit 4; touch once"], 4),
        (["--timeout", "20", "sleep", "100"], 0),
    ],
)
def test_exits_with_the_workloads_status_and_still_counts(cleanperf, command, status):
    assert "page-faults" in cleanperf("stat", *command, status=status).stderr


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("no-such-program", 127, "No such file"),
        ("/etc/passwd", 126, "Permission denied"),
        ("-e no-such-event true", 125, "no-such-event"),
        ("--pre false true", 125, "--pre"),
        ("-o missing/file true", 125, "missing/file"),
        ("-o /dev/full true", 125, "No space"),
        ("--log-fd 77 true", 125, "--log-fd"),
        ("-p 4194304", 125, "4194304"),
        pytest.param("-C 9999 true", 125, "9999", marks=needs_root),
        ("-r 100001 true", 125, "at most"),
        ("-A true", 125, "need -a"),
        ("-x, --json true", 125, "-x does not go"),
        ("--context user true", 125, "--context task"),
        ("--no-irq --context softirq true", 125, "leaves nothing"),
        ("--iostat true", 125, "perf's --iostat"),
        ("record true", 125, "perf's 'stat record'"),
    ],
)
def test_failures_name_their_cause(cleanperf, arguments, status, message):
    assert message in cleanperf("stat", *arguments.split(), status=status).stderr


def test_every_flag_of_perf_is_taken_or_refused_by_name(cleanperf, perf):
    for flag in perf("stat", "--list-opts", status=None).stdout.split():
        complaint = cleanperf("stat", flag, "--explain", "--explain", status=None).stderr
        assert "unknown flag" not in complaint


def test_defaults_are_perfs_and_what_is_missing_is_not_zero(stat):
    rows = {row["event"].removesuffix(":u"): row for row in stat("-d", "true")}
    assert list(rows)[:4] == ["task-clock", "context-switches", "cpu-migrations", "page-faults"]
    assert rows["task-clock"]["unit"] == "msec"
    assert rows["task-clock"]["metric-unit"] == "CPUs utilized"
    cycles = next(row for name, row in rows.items() if "cycles" in name)
    assert cycles["counter-value"].startswith("<not") or float(cycles["counter-value"]) > 0
    assert any("LLC-load-misses" in name for name in rows)


def test_children_count_unless_told_otherwise(stat, toucher):
    twice = ["sh", "-c", '"$@"; "$@"; true', "sh", *toucher]
    assert stat("-e", "faults", *twice)[0]["runs"] == [about_page_faults(2)]
    assert stat("-e", "faults", "-i", *twice)[0]["runs"][0] < PAGE_FAULTS / 2


@needs_root
@pytest.mark.parametrize(
    "flags",
    [
        f"{flags} true"
        for flags in ("", "-r 2", "-a", "-a -A", "-a --per-core", "-a --per-socket", "-C 0")
    ]
    + ["-a -I 100 --interval-count 1"],
)
def test_csv_and_json_have_perfs_layout(cleanperf, perf, flags):
    def shapes(tool, layout):
        text = tool("stat", layout, "-e", "task-clock,cs", *flags.split()).stderr
        return text.splitlines()

    def columns(line):
        cells = line.replace(" [software]", "").split(",")[:-2]  # perf 6.12 adds the PMU.
        return [re.sub(r"^ *[\d.]+(%?)$", r"N\1", cell) for cell in cells]

    assert [*map(columns, shapes(cleanperf, "-x,"))] == [*map(columns, shapes(perf, "-x,"))]
    for ours, theirs in zip(shapes(cleanperf, "-j"), shapes(perf, "-j"), strict=True):
        names = re.findall(r'"([\w-]+)" : ', theirs)
        assert set(names) - {"cpu-count", "counters"} <= json.loads(ours).keys()


@needs("localedef")
@pytest.mark.skipif(not Path("/usr/share/i18n/locales/de_DE").exists(), reason="needs locales")
def test_numbers_do_not_follow_the_locale(cleanperf, workdir):
    support.run("localedef", "-i", "de_DE", "-f", "UTF-8", workdir / "de_DE.UTF-8")
    german = {"LOCPATH": workdir, "LC_ALL": "de_DE.UTF-8"}
    assert support.run("printf", "%.1f", "1", env=german).stdout == "1,0"

    csv = cleanperf("stat", "-x,", "-e", "task-clock", "true", env=german).stderr
    assert re.fullmatch(r"\d+\.\d\d,msec,task-clock(:u)?,\d+,100.00,[\d.]+,CPUs utilized\n", csv)
    cleanperf("stat", "--json", "-r2", "-e", "task-clock", "-o", "a.json", "true", env=german)
    row = json.loads(Path("a.json").read_text())
    assert float(row["counter-value"]) == pytest.approx(sum(row["runs"]) / 2, abs=1e-5)
    assert "+0.00%" in cleanperf("diff", "a.json", "a.json", env=german).stdout


def test_repeats_keep_their_order_and_show_their_spread(stat, cleanperf, toucher):
    # The first run, a warm-up, and the fifth take five times the faults.
    script = 'echo >>runs; case $(wc -l <runs) in 1|5) exec "$0" $(($1 * 5));; esac; exec "$0" "$1"'
    flags = ["-e", "faults", "--warmup", 1, "-r", 7, "sh", "-c", script, *toucher]
    (row,) = stat(*flags)
    assert [run > 3 * PAGE_FAULTS for run in row["runs"]] == [i == 3 for i in range(7)]
    assert row["median"] == sorted(row["runs"])[3]
    assert 3 in row["outliers"]
    assert row["margin"] == pytest.approx(2.447 * row["deviation"] / 7**0.5, rel=1e-3)

    os.remove("runs")
    text = cleanperf("stat", "--table", *flags).stderr
    assert "(7 runs)" in text and "95% interval" in text
    assert re.search(r"faults\S*  \(outliers: run [\d, ]*4", text)


def test_hooks_surround_each_run_and_are_not_counted(stat, toucher):
    hook = f"{toucher[0]} {PAGE_FAULTS}; echo"
    flags = ["--pre", f"{hook} pre >>log", "--post", f"{hook} post >>log"]
    (row,) = stat("-e", "faults", "-r", 2, *flags, "sh", "-c", "echo run >>log")
    assert Path("log").read_text().split() == ["pre", "run", "post"] * 2
    assert max(row["runs"]) < PAGE_FAULTS / 2


def test_intervals_add_up_to_the_summary(stat, toucher):
    script = '"$@"; sleep 0.05; "$@"; sleep 0.05'
    *intervals, total = stat(
        "-e", "faults", "-I", 20, "--summary", "sh", "-c", script, "", *toucher
    )
    assert len(intervals) > 1 and "interval" not in total
    assert sum(sum(row["runs"]) for row in intervals) == total["runs"][0]
    assert total["runs"][0] > 2 * PAGE_FAULTS


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_attaches_to_a_running_task(stat, background, program, flag):
    pid = background(program("spin"), 10**6).pid
    support.wait_until(lambda: Path(f"/proc/{pid}/comm").read_text() == "spin\n")
    rows = stat("-e", "task-clock", flag, pid, "--per-thread", "-I", 10, "--interval-count", 3)
    assert [row["thread"] for row in rows] == [f"spin-{pid}"] * 3


def test_a_task_that_never_runs_is_not_counted(stat, background):
    sleeper = background("sleep", 100)
    sleeper.send_signal(signal.SIGSTOP)
    os.waitpid(sleeper.pid, os.WUNTRACED)
    support.wait_until(lambda: Path(f"/proc/{sleeper.pid}/wchan").read_text() != "0")
    (row,) = stat("-e", "faults", "-p", sleeper.pid, "--time", 10)
    assert (row["counter-value"], row["runs"]) == ("<not counted>", [])


def test_control_counts_only_what_lies_between_enable_and_disable(stat, toucher):
    os.mkfifo("ctl")
    os.mkfifo("ack")
    script = """exec 3>ctl 4<ack
        "$@"; echo enable >&3; read -r _ <&4; "$@"; echo disable >&3; read -r _ <&4; "$@" """
    (row,) = stat(
        "-e", "faults", "-D", -1, "--control", "fifo:ctl,ack", "sh", "-c", script, "", *toucher
    )
    assert row["runs"] == [about_page_faults()]


def test_an_interrupt_ends_the_repeats_and_keeps_the_finished_ones(background):
    script = "echo >>runs; test $(wc -l <runs) -lt 3 || { touch waiting; exec sleep 100; }"
    command = [support.BINARY, "stat", "-j", "-e", "faults", "-r", 9, "sh", "-c", script]
    counting = background(*command, stderr=subprocess.PIPE)
    support.wait_until(Path("waiting").exists)
    counting.send_signal(signal.SIGINT)
    assert len(json.loads(counting.communicate()[1])["runs"]) == 2
    assert counting.returncode == 130


def test_output_goes_where_it_is_told(cleanperf):
    flags = ["stat", "-x;", "-e", "faults"]
    assert ";faults" in cleanperf(*flags, "--log-fd", 1, "true").stdout
    for _ in range(2):
        assert cleanperf(*flags, "-o", "log", "--append", "echo", "hello").stdout == "hello\n"
    assert Path("log").read_text().count(";faults") == 2


@needs_root
@needs_two_cpus
def test_each_cpu_has_its_own_count(stat, toucher):
    rows = stat("-e", "faults", "-C", "0,1", "-A", "taskset", "-c", 1, *toucher)
    assert [row["cpu"] for row in rows] == ["0", "1"]
    assert rows[1]["runs"][0] >= PAGE_FAULTS


@needs_root
def test_a_cgroup_covers_the_events_before_it(stat, cgroup, toucher):
    script = f'"$@"; echo $$ >{cgroup}/cgroup.procs; sleep 0.01; exec "$@"'
    events = ["-e", "faults,minor-faults", "-G", cgroup.name, "-a", "-e", "faults"]
    inside, minor, everywhere = stat(*events, "sh", "-c", script, "", *toucher)
    assert [row["cgroup"] for row in (inside, minor, everywhere)] == [cgroup.name] * 2 + [""]
    assert inside["runs"] == minor["runs"] == [about_page_faults()]
    assert everywhere["runs"][0] > 2 * PAGE_FAULTS


@needs_root
def test_for_each_cgroup_takes_a_pattern(stat, cleanperf, cgroup):
    rows = stat("-e", "faults,cs", "--for-each-cgroup", f"^{cgroup.name[:-1]}.$,/", "true")
    assert sorted(row["cgroup"] for row in rows) == ["/"] * 2 + [cgroup.name] * 2
    refused = cleanperf("stat", "--for-each-cgroup", "^no such$", "true", status=125)
    assert "no cgroup matches" in refused.stderr


def test_an_ordinary_user_counts_at_user_level_and_is_told(unprivileged):
    text = unprivileged("stat", "true").stderr
    assert "user level only" in text and re.search(r"\d+ +page-faults:u", text)


def test_no_irq_without_the_privilege_prints_no_counts(unprivileged):
    text = unprivileged("stat", "--no-irq", "touch", "ran", status=125).stderr
    assert "CAP_BPF" in text and "task-clock" not in text
    assert not Path("ran").exists()
