"""What the end-to-end tests share: running commands, finding captures, and skip marks."""
import csv
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from workloads import ROOT

BINARY = Path(os.environ.get("CLEANPERF", ROOT / "build" / "cleanperf")).resolve()
BUILD = Path(os.environ.get("CLEANPERF_BUILD", BINARY.parent)).resolve()
CAPTURES = Path(os.environ.get("CLEANPERF_SHARED", ROOT.parent / "shared")).resolve() / "captures"
FIXTURES = ROOT / "tests" / "fixtures"
PROGRAMS = ROOT / "tests" / "programs"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
NOBODY = 65534
HAS_PMU = any(Path("/sys/bus/event_source/devices").glob("*/events/cpu[-_]cycles"))

SANITIZER_FINDING = 86
CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}
CAP_SYS_ADMIN = 1 << 21

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
IS_SANITIZED = "CLEANPERF_SANITIZED" in os.environ
not_sanitized = pytest.mark.skipif(
    IS_SANITIZED, reason="a sanitizer distorts what this test looks at"
)
needs_two_cpus = pytest.mark.skipif(
    not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1"
)


def needs(*tools):
    """Skips a test unless these programs are installed."""
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def require_tracepoint(name):
    if run("perf", "stat", "-e", name, "true", status=None).returncode:
        pytest.skip(f"this kernel or user has no tracepoint {name}")


def require_bpf():
    capabilities = Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0]
    if not int(capabilities, 16) & CAP_SYS_ADMIN or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel or user has no BPF with BTF")


def _environment(changes):
    return {**os.environ, **{name: str(value) for name, value in (changes or {}).items()}}


def _words(command):
    """Where there is a cycle counter, a test that names no event still samples on cpu-clock.

    The tests' sample counts are a timer's, and in a virtual machine sampling cycles makes the
    kernel lower its rate limit for every later test. The lab tests cycles as the default.
    """
    words = [str(word) for word in command]
    chosen = any(word.startswith(("-e", "--event", "--explain", "--help")) for word in words)
    if HAS_PMU and not chosen:
        for at, (program, verb) in enumerate(zip(words, words[1:])):
            if Path(program).name in ("cleanperf", "perf") and verb in ("record", "profile", "top"):
                return [*words[: at + 2], "-e", "cpu-clock", *words[at + 2 :]]
    return words


def run(*command, status=0, env=None, timeout=120, text=True, **options):
    """Runs a command to its end and returns the CompletedProcess.

    The exit status must be `status`; None is any but a crash of cleanperf's, and a tuple any of
    its members. `env` adds to the environment.
    Other options go to subprocess.run.
    """
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    if text:
        options.update(encoding="utf-8", errors="surrogateescape")
    words = _words(command)
    done = subprocess.run(words, env=_environment(env), timeout=timeout, **options)
    if status is None:
        is_ours = any(Path(word).name in ("cleanperf", "cleanperf-fake") for word in words)
        passes = not is_ours or done.returncode not in {*CRASHES, SANITIZER_FINDING}
    else:
        passes = done.returncode in (status if isinstance(status, tuple) else (status,))
    assert passes, f"{words} exited {done.returncode}:\n{done.stderr}"
    return done


class Tool:
    """A command prefix. Calling it runs the command with more arguments, as `run` does."""

    def __init__(self, *prefix):
        self.prefix = [str(word) for word in prefix]

    def __call__(self, *arguments, **options):
        return run(*self.prefix, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, **options).stdout)

    def report(self, *arguments, **options):
        """The parsed output of `report --json`."""
        return self.json("report", "--json", *arguments, **options)

    def under(self, *wrapper):
        """The same tool, started through a wrapper such as `taskset -c 0`."""
        return Tool(*wrapper, *self.prefix)


def start(*command, env=None, **options):
    """Starts a command in a session of its own. Tests use the `background` fixture."""
    options.setdefault("stdin", subprocess.DEVNULL)
    words = _words(command)
    return subprocess.Popen(words, env=_environment(env), start_new_session=True, **options)


def wait_until(condition, timeout=30):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.02)
    return value


def share(event, **keys):
    """The fraction of an event's samples, from `report --json`, in rows with these keys."""
    matching = (row for row in event["rows"] if keys.items() <= row.items())
    return sum(row["samples"] for row in matching) / event["samples"]


def assert_same_lines(ours, theirs):
    """pytest's own comparison of two long texts that differ takes minutes."""
    for number, (one, other) in enumerate(zip(ours.splitlines(), theirs.splitlines()), 1):
        assert one == other, f"line {number}:\n{one!r}\n{other!r}"
    assert len(ours) == len(theirs) > 0, "one text is longer, or both are empty"


@functools.cache
def has_perf_6_1():
    """The release whose flags and layouts cleanperf follows."""
    return run("perf", "--version").stdout.startswith("perf version 6.1.")


def comparable_with_perf(text):
    """Later releases have wider columns, and print a frame's address instead of its offset."""
    return text if has_perf_6_1() else re.sub(r"(?m)^\t +[0-9a-f]+\b|^ +| +$| +(?= )", "", text)


def assert_lines_as_perf(ours, theirs):
    assert_same_lines(comparable_with_perf(ours), comparable_with_perf(theirs))


def capture(name):
    """The path of a third-party recording. Skips the test where it is absent."""
    if not (CAPTURES / name).exists():
        pytest.skip("third-party captures are absent; CLEANPERF_SHARED names their parent folder")
    return CAPTURES / name


def manifest():
    """One dict per capture, with counts as integers; empty where the captures are absent."""
    if not (CAPTURES / "MANIFEST.tsv").exists():
        return []
    counts = ("samples", "skid", "exact_ip", "branches", "lost", "collisions")
    with open(CAPTURES / "MANIFEST.tsv", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [{**row, **{name: int(row[name]) for name in counts}} for row in rows]


def each_capture(wanted=lambda row: True):
    """Runs a test once per wanted manifest row, which it takes as the argument `row`."""
    rows = [pytest.param(row, id=row["file"]) for row in manifest() if wanted(row)]
    absent = pytest.param(None, marks=pytest.mark.skip(reason="third-party captures are absent"))
    return pytest.mark.parametrize("row", rows or [absent])
