"""diff of the files that stat --json writes."""
import json
from pathlib import Path

import pytest

import support

STEADY = [100, 101, 99, 100, 102, 98]


def text_of(**events):
    return "".join(
        json.dumps({"event": name, "runs": runs}) + "\n" for name, runs in events.items()
    )


@pytest.fixture
def diff(cleanperf):
    def run(before, after, *flags, **options):
        for name, content in ("a", before), ("b", after):
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cleanperf("diff", *flags, "a", "b", **options)

    return run


def test_without_drift_the_interval_is_welchs(diff):
    files = text_of(up=STEADY), text_of(up=[108, 110, 112])
    up = json.loads(diff(*files, "--json", "--drift", 0).stdout)
    # A standard error of 1.291 with 3.05 degrees of freedom.
    assert (up["change"], up["margin"]) == (10, pytest.approx(4.07, rel=0.02))
    assert up["verdict"] == "significant increase"


def test_sides_that_were_counted_apart_allow_for_drift(diff):
    files = text_of(cycles=STEADY * 5), text_of(cycles=[run + 3 for run in STEADY * 5])
    assert "significant increase" in diff(*files, "--drift", 0).stdout
    text = diff(*files, "--fail-above", 1).stdout
    assert "no significant change" in text and "cleanperf compare" in text


def test_runs_that_were_made_in_turn_are_paired(diff):
    def lines(factor, start):
        return "".join(
            json.dumps(
                {
                    "event": "cycles",
                    "runs": [speed * factor],
                    "elapsed-runs": [1],
                    "started-runs": [at],
                }
            )
            + "\n"
            for at, speed in zip(range(start, 999, 10), [1000, 1400, 900, 1250, 1100] * 3)
        )

    def cycles(start):
        return json.loads(diff(lines(1, 0), lines(1.03, start), "--json").stdout.splitlines()[0])

    assert cycles(5)["paired"] and cycles(5)["significant"]
    assert cycles(5)["change-percent"] == pytest.approx(3)
    assert not cycles(500)["paired"] and not cycles(500)["significant"]


def test_the_margin_of_an_estimate_is_in_the_interval(diff):
    def line(runs, margin):
        return json.dumps({"event": "faults", "runs": runs, "entry-margin": margin})

    assert "significant decrease" in diff(line([46, 46], 0), line([36, 36], 0)).stdout
    assert "no significant change" in diff(line([46, 46], 0), line([36, 36], 20)).stdout


def test_elapsed_time_is_compared_and_has_no_line_of_its_own(cleanperf):
    for name, seconds in ("a", 0.05), ("b", 0.4):
        cleanperf("stat", "--json", "-r", 4, "-e", "major-faults", "-o", name, "sleep", seconds)
    assert len(Path("a").read_text().splitlines()) == 1
    assert "elapsed grew" in cleanperf("diff", "--fail-above", 2, "a", "b", status=1).stderr


@pytest.mark.parametrize(
    "after, limit, status",
    [
        ({"cycles": [119, 120, 121]}, 5, 1),
        ({"cycles": [119, 120, 121]}, 25, 0),
        ({"cycles": [60, 110, 160]}, 5, 0),
        ({"cycles": [49, 50, 51]}, 5, 0),
        ({"cycles": [110]}, 5, 1),
        ({"cycles": []}, 5, 1),
        ({"cycles": STEADY, "new": [1, 2]}, 5, 0),
    ],
)
def test_fail_above(diff, after, limit, status):
    before = text_of(cycles=STEADY, faults=[7, 7])
    done = diff(before, text_of(faults=[7, 7], **after), "--fail-above", limit, status=status)
    assert ("cycles" in done.stderr) == bool(status)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: "# started on Monday\n\nthe workload's {own} words\n" + text + "\n\n",
        lambda text: json.dumps([json.loads(line) for line in text.splitlines()], indent=2),
        lambda text: "".join(text_of(cycles=[run]) for run in STEADY) + text_of(faults=[7, 8]),
    ],
    ids=["windows", "old mac", "among messages", "jq -s", "appended"],
)
def test_a_file_reads_the_same_however_it_was_saved(diff, save):
    plain = text_of(cycles=STEADY, faults=[7, 8])
    assert diff(plain, save(plain)).stdout == diff(plain, plain).stdout


@pytest.mark.parametrize(
    "after, message",
    [
        ("", "holds no counts"),
        (text_of(cycles=STEADY).encode("utf-16"), "UTF-8"),
        (text_of(faults=[1]) + '{"event": "cycles", "runs": [1', "line 2"),
        (text_of(cycles=[-1]), "not a possible count"),
        (text_of(cycles=["1"]), "not a number"),
        ('{"event": "cycles", "interval": 1.0, "runs": [1]}', "intervals"),
        (text_of(faults=[1]), "no counted event in common"),
    ],
)
def test_bad_files_name_their_fault(diff, after, message):
    assert message in diff(text_of(cycles=STEADY), after, status=1).stderr


def test_filters_of_recordings_are_refused(diff):
    assert "--no-irq" in diff(*[text_of(cycles=STEADY)] * 2, "--no-irq", status=2).stderr


def test_names_stay_text(diff):
    assert "\x1b" not in diff(*[text_of(**{"a\x1b[2J": STEADY})] * 2).stdout


def test_reads_perfs_file_and_the_shells_pipes(cleanperf, perf):
    for tool, name in (perf, "a"), (cleanperf, "b"):
        tool("stat", "-j", "-e", "faults:u", "-o", name, "true")
    piped = support.run("bash", "-c", '"$0" diff <(cat a) <(cat b)', support.BINARY).stdout
    assert piped == cleanperf("diff", "a", "b").stdout and "no interval" in piped
