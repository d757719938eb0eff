"""compare. How often it errs on real runs is for the benchmark; its statistics are unit-tested."""
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import support
from support import needs_root

pytestmark = pytest.mark.alone


@pytest.fixture
def compare(cleanperf):
    return support.Tool(*cleanperf.prefix, "compare")


def rows(result):
    return {row["name"].split(":")[0]: row for row in result["events"]}


@pytest.mark.parametrize("way", [(), ("--together",)])
def test_a_known_number_of_page_faults(compare, program, way):
    touch = program("touch_pages")
    result = compare.json("--json", *way, "-e", "faults", f"{touch} 1000", f"{touch} 1500", "-r", 8)
    faults = rows(result)["faults"]
    assert faults["after"] - faults["before"] == pytest.approx(500, abs=10)
    assert faults["change_percent"] == pytest.approx(50000 / faults["before"], abs=1)
    assert faults["significant"] and faults["pairs"] == 8 and faults["verdict"] == "more"
    assert rows(result)["elapsed"]["judged"] == (not way)
    assert ("elapsed time means nothing" in " ".join(result["notes"])) == bool(way)


def test_it_stops_once_the_difference_is_known(compare):
    result = compare.json(
        "--json", "--max-time", 100, "-e", "major-faults", "sleep .01", "sleep .1"
    )
    assert result["ended_by"] == "known" and rows(result)["elapsed"]["verdict"] == "slower"


@pytest.mark.parametrize("commands, status", [(("true", "sleep .1"), 1), (("sleep .1", "true"), 0)])
def test_fail_above(compare, commands, status):
    done = compare("--fail-above", 100, "-r", 12, "-e", "major-faults", *commands, status=status)
    assert "elapsed" in done.stdout and ("elapsed grew" in done.stderr) == bool(status)


def test_the_order_is_balanced_and_random(compare):
    compare("-r", 60, "-w", 0, "printf a >>order", "printf b >>order")
    order = Path("order").read_text()
    assert {order[at : at + 4] for at in range(0, 120, 4)} == {"abba", "baab"}


def test_warm_up_and_preparation(compare):
    hooks = ["--prepare", "printf A >>log", "--prepare", "printf B >>log", "--post", "echo >>log"]
    result = compare.json("--json", "-r", 3, "-w", 2, *hooks, "printf a >>log", "printf b >>log")
    assert sorted(Path("log").read_text().split()) == ["Aa"] * 5 + ["Bb"] * 5
    assert rows(result)["elapsed"]["pairs"] == 3


def test_together_runs_both_at_once_on_one_cpu(compare):
    command = "echo in $(grep Cpus_allowed_list /proc/$$/status) >>log; sleep .2; echo out >>log"
    compare("--together", "-r", 1, command, command)
    first, second, *ends = Path("log").read_text().splitlines()[4:]
    assert first == second and first.split()[-1].isdigit() and ends == ["out", "out"]


@pytest.mark.parametrize(
    "command, words",
    [
        ("seq 100000; printf 'no \\033[2J input' >&2; exit 3", ["status 3", "100000", "input"]),
        ("kill -9 $$", ["Killed"]),
        ("./absent", ["status 127", "not found"]),
    ],
)
def test_a_failing_command_stops_it(compare, command, words):
    done = compare("echo unseen", command, status=1)
    assert all(word in done.stderr for word in words) and not done.stdout
    assert "\x1b" not in done.stderr and "unseen" not in done.stderr and len(done.stderr) < 9000


@pytest.mark.parametrize(
    "arguments",
    [("true",), ("true", "a", "b"), ("-r", 0, "a", "b"), ("--json", "--markdown", "a", "b")],
)
def test_misuse(compare, arguments):
    compare(*arguments, status=2)


def test_when_it_cannot_tell_it_says_what_would_help(compare):
    command = "sleep 0.0$(($$ * 7 % 5))"
    text = " ".join(compare("-r", 6, "-e", "major-faults", command, command + " ").stdout.split())
    assert "would have shown" in text and "--max-time" in text and "--together" in text


def test_markdown_keeps_names_as_text(compare):
    text = compare(
        "--markdown", "-r", 2, "-e", "faults/name=a_b/", "true # <b>", "true # ```"
    ).stdout
    assert "    before: true # <b>\n    after:  true # ```\n" in text and r"| a\_b" in text


def test_a_signal_gives_the_pairs_so_far(background):
    command = "echo >>log; sleep .01"
    arguments = "compare", "-r", 9999, command, command
    comparing = background(support.BINARY, *arguments, stdout=subprocess.PIPE, text=True)
    support.wait_until(lambda: Path("log").exists() and len(Path("log").read_text()) > 6)
    comparing.send_signal(signal.SIGINT)
    assert "until a signal came" in comparing.communicate()[0] and comparing.returncode == 1


def test_an_ordinary_user_is_told_what_stays_in(unprivileged):
    result = unprivileged.json("compare", "--json", "-r", 2, "true", "true")
    assert not result["without_interrupts"] and "needs root" in " ".join(result["notes"])
    unprivileged("compare", "--no-irq", "true", "true", status=1)


def test_waits_for_a_cpu_are_taken_out_only_of_one_thread(compare, program, background):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0))
    background(*pinned, program("spin"), 100000)
    spin = f"{program('spin')} 20"
    result = compare.under(*pinned).json("--json", "-r", 3, spin, spin)
    elapsed, clock = rows(result)["elapsed"], rows(result)["task-clock"]
    assert elapsed["raw_before"] > 1.5 * clock["before"] > 1.1 * elapsed["before"]
    result = compare.under(*pinned).json("--json", "-r", 2, f"{spin} & {spin}; wait", spin)
    assert not result["without_run_queue"]
    assert rows(result)["elapsed"]["before"] == rows(result)["elapsed"]["raw_before"]


@needs_root
def test_the_softirqs_of_its_own_traffic_stay_with_a_command(cleanperf):
    Path("send.py").write_text(
        "import socket\nown = socket.socket(type=socket.SOCK_DGRAM)\nown.bind(('127.0.0.1', 0))\n"
        "for _ in range(2000): own.sendto(b'x', own.getsockname()); own.recv(1)\n"
    )
    send = f"{sys.executable} send.py"
    result = cleanperf.json("compare", "--json", "-r", 2, "-e", "net:netif_receive_skb", send, send)
    assert result["without_interrupts"]
    assert result["events"][0]["before"] == pytest.approx(2000, rel=0.1)


@needs_root
def test_a_strangers_traffic_is_taken_out(compare, program, under_interrupts):
    spin, event = f"{program('spin')} 20", "net:netif_receive_skb"
    row = compare.under(under_interrupts).json("--json", "-r", 3, "-e", event, spin, spin)[
        "events"
    ][0]
    assert row["raw_before"] > 100 and row["before"] < 0.02 * row["raw_before"]


def test_it_names_the_function_that_changed(compare, program):
    stages = program("stages")
    result = compare.json("--json", "-g", "-r", 4, f"{stages} 15 10 5", f"{stages} 15 40 5")
    assert result["functions"]["paired"]
    changed = result["functions"]["events"][0]["rows"][0]
    assert changed["symbol"] == "solve" and changed["significant"]
    assert "solve" in Path("compare.svg").read_text() and os.listdir() == ["compare.svg"]
