"""top, as text and in the browser."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import BINARY, needs_root, wait_until

pytestmark = [pytest.mark.threads, pytest.mark.alone]

QUICKLY = ("-e", "cpu-clock:u", "-F", 1000, "-d", 0.1)
FOR_LONG = 10**6


@pytest.fixture
def spinner(background, program):
    """A process that has got past its start-up, and is in churn() for good."""
    process = background(program("spin"), FOR_LONG)
    user_ticks = 13
    wait_until(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[user_ticks]) > 2)
    return process


@pytest.fixture
def follow(background):
    """Starts top --stdio, and gives the process and an iterator over its refreshes."""

    def start(*arguments):
        command = (BINARY, "top", "--stdio", *QUICKLY, "--timeout", 60000, *arguments)
        top = background(*command, stdout=subprocess.PIPE, text=True)

        def refreshes():
            text = ""
            for line in top.stdout:
                text += line
                if line.startswith("# Quality"):
                    yield text
                    text = ""

        return top, refreshes()

    return start


def samples(refresh):
    found = re.search(r"Samples: (\d+)", refresh)
    return int(found[1]) if found else 0


def test_text_names_the_hot_function_and_ends_on_a_signal(follow, spinner):
    top, refreshes = follow("-p", spinner.pid, "-n")
    refresh = next(text for text in refreshes if samples(text) > 20)
    assert re.search(r"100.00% +\d+ +spin +spin +\[\.\] churn", refresh)
    assert "Contexts: user 100" in refresh
    top.send_signal(signal.SIGINT)
    assert list(refreshes) and top.wait() == 0


@pytest.mark.parametrize(
    "flags, rows",
    [
        (["--fields", "symbol,sample"], r"^ *\[\.\] churn +\d+$"),
        (["-s", "cmdline,symbol"], r"% +\S*spin \d+ +\[\.\] churn$"),
        (["--hierarchy", "-s", "comm,symbol"], r"% +spin\n.*% +\[\.\] churn$"),
    ],
)
def test_layouts(follow, spinner, flags, rows):
    _, refreshes = follow("-p", spinner.pid, *flags)
    assert re.search(rows, next(text for text in refreshes if "churn" in text), re.MULTILINE)


def test_old_samples_fade_away(follow, spinner):
    _, refreshes = follow("-p", spinner.pid)
    next(text for text in refreshes if samples(text) > 50)
    spinner.send_signal(signal.SIGSTOP)
    counts = [samples(next(refreshes))]
    while counts[-1]:
        counts.append(samples(next(refreshes)))
    # Nothing arrives by then, so each refresh keeps seven eighths.
    assert counts[-7] > 0
    for before, after in zip(counts[-7:], counts[-6:]):
        assert after == pytest.approx(before * 7 / 8, abs=1)


def test_zero_shows_each_sample_once(follow, spinner):
    _, refreshes = follow("-p", spinner.pid, "-z")
    next(text for text in refreshes if samples(text))
    spinner.send_signal(signal.SIGSTOP)
    assert "last interval only" in next(text for text in refreshes if not samples(text))


def test_ends_with_its_target_or_its_reader(follow, spinner):
    unread, _ = follow("-p", spinner.pid)
    top, refreshes = follow("-p", spinner.pid)
    unread.stdout.close()
    assert unread.wait(30) == 0
    next(refreshes)
    spinner.kill()
    assert top.wait(30) == 0


def test_counters_fade_and_choose_samples(follow, background, program):
    phases = background("sh", "-c", f"while {program('phases')}; do :; done")
    flags = ("-p", phases.pid, "--read", "page-faults", "--where", "page-faults > 1000")
    _, refreshes = follow(*flags, "-F", 4000)
    refresh = next(text for text in refreshes if "[.] fault" in text)
    assert "left out by --where" in next(text for text in refreshes if "--where" in text)
    assert re.search(r"page-faults(:u)?: total [1-9]\d*, mean", refresh)
    os.killpg(phases.pid, signal.SIGSTOP)
    assert any(re.search("page-faults(:u)?: total 0,", text) for text in refreshes)


def test_where_leaves_out_every_sample_of_a_quiet_counter(follow, spinner):
    _, refreshes = follow("-p", spinner.pid, "--read", "page-faults", "--where", "page-faults > 1G")
    assert not samples(next(text for text in refreshes if "left out by --where" in text))


@needs_root
def test_samples_every_cpu_by_default(follow, spinner):
    _, refreshes = follow("--comms", "spin", "--sort", "cpu,symbol")
    assert any(re.search(r"% +\d+ +\[\.\] churn", text) for text in refreshes)


def test_browser_is_live_and_freezes(tmux, spinner):
    top = tmux("top", *QUICKLY, "-g", "-p", spinner.pid)
    top.shows("churn", "fading")
    top.press("/", "main", "Enter", "E").shows(r"^- .* main\n +100.00% churn")
    frozen = samples(top.press("f").shows(", frozen", r"samples/s"))
    spinner.send_signal(signal.SIGSTOP)
    assert samples(top.shows(", 0 samples/s")) == frozen
    top.press("f").shows(without=f"Samples: {frozen} ")
    spinner.send_signal(signal.SIGCONT)
    top.press("/", "churn", "Enter").shows("with 'churn'", r"\[\.\] churn")
    title = top.press("a").shows("^churn in spin").splitlines()[0]
    top.shows("^churn in spin", without=re.escape(title))
    spinner.kill()
    top.press("q").shows(", ended")
    top.press("C-c").ends()


@pytest.mark.parametrize(
    "flags, status, complaint",
    [
        (["-d", 0], 2, "-d must be"),
        (["-K", "-U"], 2, "leave nothing"),
        (["--where", "faults > 1"], 2, "--read"),
        (["-p", os.getpid(), "--read", "faults", "--where", "cs > 1"], 1, "choose from faults"),
        (["--overwrite"], 2, "--overwrite"),
        (["-s", "smybol"], 2, "symbol"),
        (["-p", 2**22 + 1], 1, str(2**22 + 1)),
    ],
)
def test_refusals(cleanperf, flags, status, complaint):
    assert complaint in cleanperf("top", *flags, status=status).stderr
