"""Fixtures of the tests that run in a guest. scripts/lab runs them."""
import contextlib
import json
import shlex
import tempfile
from pathlib import Path

import pytest

from lab import cross, downloads
from lab.guest import boot


class Shell:
    """Runs shell commands in a guest, where `cleanperf`, `perf` and busybox are on the PATH."""

    def __init__(self, guest, kernel):
        self.guest, self.kernel = guest, kernel

    def __call__(self, script, status=0, user="root"):
        """The exit status must be `status`, unless that is None. The other user is `nobody`."""
        done = self.guest.run(script if user == "root" else f"su {user} -c {shlex.quote(script)}")
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def report(self, arguments=""):
        return json.loads(self(f"cleanperf report --json {arguments}").stdout)

    def install(self, name, *flags):
        """Cross-compiles a workload or a test program, and puts it on the guest's PATH."""
        program = cross.program_for(self.kernel, name, flags)
        self.guest.install(program)
        return program

    def set_paranoid(self, level):
        self(f"echo {level} >/proc/sys/kernel/perf_event_paranoid")


@pytest.fixture(scope="session")
def shared():
    with tempfile.TemporaryDirectory(prefix="cleanperf-lab-") as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@pytest.fixture(autouse=True)
def workdir(shared, monkeypatch):
    """Every test runs in an empty folder that the host and the guest both see."""
    folder = Path(tempfile.mkdtemp(dir=shared))
    folder.chmod(0o777)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def arm64_binary():
    return cross.build_cleanperf()


@pytest.fixture(scope="session", params=[name for name in downloads.KERNELS if "x86" not in name])
def booted(request, arm64_binary, shared):
    with boot(request.param, arm64_binary, shared) as machine:
        yield Shell(machine, request.param)


# The oldest kernel refuses the most, so that is the one that CI boots.
_X86 = [
    pytest.param(name, marks=() if name == "x86-5.10" else pytest.mark.slow)
    for name in downloads.KERNELS
    if "x86" in name
]


@pytest.fixture(scope="session", params=_X86)
def x86_guest(request, shared):
    """A two-CPU guest at paranoid 2. A test that takes it runs once on each x86-64 kernel."""
    with boot(request.param, cross.cleanperf_for(request.param), shared, cpus=2) as machine:
        shell = Shell(machine, request.param)
        with contextlib.chdir(shared):
            shell.set_paranoid(2)
        yield shell


@pytest.fixture
def guest(booted, workdir):
    """A one-CPU guest at paranoid 2. A test that takes it runs once on each kernel."""
    booted.set_paranoid(2)
    return booted


@pytest.fixture
def fresh_guest(shared):
    """fresh_guest(KERNEL, cpus=N) boots a guest of the test's own."""
    with contextlib.ExitStack() as machines:
        yield lambda kernel="6.12", cpus=1: Shell(
            machines.enter_context(boot(kernel, cross.cleanperf_for(kernel), shared, cpus)), kernel
        )
