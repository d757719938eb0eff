"""Fixtures of the end-to-end tests."""
import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import support
import terminal
import workloads


# What CI cannot install: a kernel, a CPU, rights, and what lies outside the project.
_EXPECTED_SKIPS = re.compile(
    "this (kernel|CPU|C library)|root|CPUs|x86|cycle counter|paranoid|namespace|cgroup|flood"
    "|uprobes|msr/|BPF programs|too slow|sanitizer|captures are absent|perf cannot read|perf 6.1"
    "|this runtime|Python|debug package|speedscope|clickhouse"
)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and "CLEANPERF_CI" in os.environ:
        if not _EXPECTED_SKIPS.search(report.longrepr[2]):
            report.outcome, report.longrepr = "failed", f"unexpected in CI: {report.longrepr[2]}"


def _runs_alone(item):
    # A flood disturbs everything, and a user's recordings share one allowance of locked memory.
    shared = {"under_interrupts", "unprivileged"}.intersection(item.fixturenames)
    return bool(shared or item.get_closest_marker("alone"))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Each worker would otherwise often wait for another's test to end."""
    items.sort(key=_runs_alone)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """Workers run tests side by side, but nothing beside one that needs the machine to itself."""
    with open(__file__) as turn, open(support.__file__) as machine:
        # Holding the turn keeps the others from starting test after test.
        fcntl.flock(turn, fcntl.LOCK_EX)
        fcntl.flock(machine, fcntl.LOCK_EX if _runs_alone(item) else fcntl.LOCK_SH)
        fcntl.flock(turn, fcntl.LOCK_UN)
        yield


@contextlib.contextmanager
def _open_folder():
    """Unlike pytest's own temporary folders, this one lets an unprivileged child in."""
    with tempfile.TemporaryDirectory(prefix="cleanperf-test-") as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture(scope="session")
def session_dir():
    """A folder that lasts for the whole run, for recordings that several tests read."""
    with _open_folder() as folder:
        yield folder


@pytest.fixture(scope="session", autouse=True)
def plain_environment(session_dir):
    """Keeps the user's caches and settings out of the tests, and the tests out of them."""
    with pytest.MonkeyPatch.context() as patch:
        # Toolchain managers find their installation through HOME.
        patch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
        patch.setenv("PYENV_ROOT", os.environ.get("PYENV_ROOT", str(Path.home() / ".pyenv")))
        patch.setenv("HOME", str(session_dir))
        for name in ("DEBUGINFOD_URLS", "NO_COLOR", "PAGER", "SYSFS_PATH", "COLUMNS", "LINES"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def signals_heard():
    """Children inherit an ignored signal, as from `scripts/test &` or nohup, but not a handler."""
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def workdir(monkeypatch):
    """Every test runs in an empty folder of its own."""
    with _open_folder() as folder:
        monkeypatch.chdir(folder)
        yield folder


@pytest.fixture(scope="session")
def cleanperf():
    assert support.BINARY.exists(), f"{support.BINARY} is not built; run scripts/test"
    return support.Tool(support.BINARY)


@pytest.fixture(scope="session")
def perf():
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    return support.Tool("perf")


@pytest.fixture(scope="session")
def unprivileged(session_dir):
    """cleanperf as an ordinary user at perf_event_paranoid 2."""
    if support.PARANOID != 2:
        pytest.skip("needs kernel.perf_event_paranoid = 2")
    # The checkout may lie in a home folder that others cannot enter.
    tool = support.Tool(shutil.copy(support.BINARY, session_dir))
    if os.geteuid() != 0:
        return tool
    user = support.NOBODY
    return tool.under("setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups")


@pytest.fixture(scope="session")
def under_interrupts():
    """The wrapper that runs a command on CPU 1 under a flood of loopback interrupts."""
    probe = support.run(workloads.UNDER_INTERRUPTS, "true", status=None)
    if probe.returncode != 0:
        pytest.skip(f"cannot flood a CPU with interrupts: {probe.stderr.strip()}")
    return workloads.UNDER_INTERRUPTS


@pytest.fixture(scope="session")
def program(session_dir):
    """program(NAME, *FLAGS) compiles a workload or a test program; see workloads.build.

    Tests share the result, so one that changes or deletes it works on a copy.
    """
    return lambda name, *flags, compiler="": workloads.build(
        name, [str(flag) for flag in flags], session_dir, compiler
    )


@pytest.fixture(scope="session")
def ring_poller(program):
    """A program whose time is spent in a thread of io_uring's."""
    path = program("ring_poller")
    done = subprocess.run([path], capture_output=True, check=False)
    if done.returncode or float(done.stdout) < 0.1:
        pytest.skip("needs io_uring's polling thread, which is the process's own from Linux 5.12")
    return path


@pytest.fixture
def cgroup(workdir):
    """The folder of an empty cgroup of the test's own."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]]
    roots += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("needs a writable cgroup file system")
    folder = Path(roots[0]) / workdir.name
    folder.mkdir()
    yield folder
    support.wait_until(lambda: not (folder / "cgroup.procs").read_text())
    folder.rmdir()


@pytest.fixture
def background():
    """background(*COMMAND, **popen_options) starts a process that ends with the test."""
    started = []

    def start(*command, **options):
        started.append(support.start(*command, **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def tmux(workdir):
    """tmux(*ARGUMENTS, **options) runs cleanperf on a terminal; see terminal.Terminal."""
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    with contextlib.ExitStack() as terminals:
        yield lambda *arguments, **options: terminals.enter_context(
            contextlib.closing(terminal.Terminal(support.BINARY, *arguments, **options))
        )
