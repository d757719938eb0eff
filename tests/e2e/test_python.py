"""Python's functions, in their place among the native ones."""
import shutil
import sys
from pathlib import Path

import pytest

import support
from languages import assert_shares, each, folded, hot_line, start_ready
from stacks import assert_whole, cut_share, through
from workloads import runtimes

TREE = support.PROGRAMS / "call_tree.py"
PYTHON = "/usr/bin/python3"
pytestmark = [pytest.mark.threads, pytest.mark.alone]


def assert_known_calls(stacks):
    leaf = "Reader.parse_row"
    assert_whole(stacks, "<module>", "main", "loop")
    for calls in ("loop",), ("generate", "rows"), ("sort", "größe"), ("await_rows", "fetch"):
        found = {tuple(name for name in stack if name in calls) for stack in through(stacks, leaf)}
        assert found == {(), calls}
    assert_whole(stacks, "Thread._bootstrap", "Thread.run", "in_thread")


@support.needs_root
@each(runtimes.pythons())
def test_attaching_gives_each_function_its_share(cleanperf, background, runtime):
    process = start_ready(background, runtime, TREE, 3)
    cleanperf("record", "-g", "-p", process.pid)
    stacks = folded(cleanperf)
    assert_shares(stacks, process.stdout.read(), points=3)
    assert_known_calls(stacks)
    assert cut_share(stacks) < 0.01
    assert not any("_PyEval_EvalFrameDefault" in stack[:-1] for stack in through(stacks, "loop"))
    inside = [stack[stack.index("compress") :] for stack in stacks if "compress" in stack]
    assert any("deflate" in stack for stack in inside)


@each(runtimes.pythons())
def test_an_ordinary_user_gets_an_estimate_and_is_told(unprivileged, runtime):
    if not all(folder.stat().st_mode & 1 for folder in runtime.parents):
        pytest.skip("other users cannot run this Python")
    done = unprivileged("record", "-g", "--", runtime, shutil.copy(TREE, "."), 2)
    assert_shares(folded(unprivileged), done.stdout, points=6)
    assert "Python's frames are an estimate" in unprivileged("report", "--stdio").stdout


@support.needs_root
def test_every_reader_has_the_names_and_lines(cleanperf, perf):
    source = Path(shutil.copy(TREE, "."))
    cleanperf("record", "-g", "--", PYTHON, source, 1)
    source.unlink()
    (event,) = cleanperf.report("--no-children", "--sort", "symbol,srcline")["events"]
    assert event["rows"][0]["symbol"] == "Reader.parse_row"
    assert event["rows"][0]["srcline"] == f"call_tree.py:{hot_line(TREE)}"
    assert "Reader.parse_row" in cleanperf("script").stdout
    assert "Reader.parse_row" in cleanperf("diff", "perf.data", "perf.data").stdout
    assert "Reader.parse_row" in cleanperf("export", "--format", "svg", "-o", "-").stdout
    assert len(perf("script", "-G", "-F", "tid").stdout.splitlines()) == event["samples"]
    unfolded = through(folded(cleanperf, "--interpreter-frames"), "loop")
    assert all("PyEval_EvalCode" in stack for stack in unfolded)
    assert not any("PyEval_EvalCode" in stack for stack in through(folded(cleanperf), "loop"))


@support.needs_root
@pytest.mark.parametrize(
    "flags, wrapper",
    [
        pytest.param(["--unwind", "kernel"], [], id="unwound in the kernel"),
        pytest.param(["--unwind", "user"], [], id="from copies"),
        pytest.param([], ["unshare", "--pid", "--fork", "--mount-proc"], id="in a container"),
    ],
)
def test_a_forked_child(cleanperf, flags, wrapper):
    done = cleanperf("record", "-g", *flags, "--", *wrapper, PYTHON, TREE, 2, "fork")
    assert_shares(folded(cleanperf), done.stdout, points=3)
    assert_known_calls(folded(cleanperf))


CALLED_BACK = """
import ctypes, sys, threading, time
def spin():
    end = time.thread_time() + 0.004
    while time.thread_time() < end: sum(range(999))
def in_python(): spin()
@ctypes.CFUNCTYPE(None, ctypes.c_int)
def called_back(turn):
    threading.Thread(target=in_python).start()
    spin()
for _ in range(50): threading.Thread(target=time.sleep, args=[99], daemon=True).start()
ctypes.CDLL(sys.argv[1]).call_from_thread(called_back, 150)
"""


@support.needs_root
@each(runtimes.pythons())
def test_threads_whose_states_come_and_go_keep_their_own_frames(cleanperf, program, runtime):
    support.require_bpf()
    library = program("callbacks", "-shared", "-fPIC", "-pthread")
    cleanperf("record", "-g", "--", runtime, "-c", CALLED_BACK, library)
    stacks = folded(cleanperf)
    native, started = through(stacks, "called_back"), through(stacks, "in_python")
    assert all("call" in stack for stack in native)
    assert not any("call" in stack for stack in started)
    assert sum(native.values()) == pytest.approx(sum(started.values()), rel=0.25)
    (event,) = cleanperf.report()["events"]
    assert event["quality"]["runtime_frames_missed"] < 0.02 * event["samples"]


def test_a_wait_has_its_python_frames(cleanperf):
    code = "import time\ndef nap(): time.sleep(0.05)\nfor _ in range(20): nap()"
    cleanperf("record", "--off-cpu", "--", PYTHON, "-c", code)
    rows = cleanperf.report("--wall", "--children")["events"][0]["rows"]
    (nap,) = (row for row in rows if row["symbol"] == "nap")
    assert nap["children_period"] / 1e9 == pytest.approx(1, rel=0.25)


def test_a_narrow_screen_keeps_the_names_of_namesakes(tmux):
    tmux("report", "-i", support.FIXTURES / "python.data", size=(70, 20)).shows(
        r"<module> \(\.\.\."
    )


def test_top(tmux, background):
    process = start_ready(background, PYTHON, TREE, 60)
    tmux("top", "-p", process.pid).shows("Reader.parse_row")


def test_it_can_be_turned_off(cleanperf):
    cleanperf("record", "-g", "--no-runtime-frames", "--", PYTHON, TREE, 0.2)
    assert not any("loop" in stack for stack in folded(cleanperf))


def test_an_unknown_version_keeps_native_stacks_and_says_why(cleanperf):
    """The version's number is changed in a copy of the interpreter."""
    image = Path(PYTHON).read_bytes()
    symbols = support.run("nm", "-D", PYTHON).stdout
    address = next(
        int(line.split()[0], 16) for line in symbols.splitlines() if line.endswith(" Py_Version")
    )
    segments = [line.split() for line in support.run("readelf", "-lW", PYTHON).stdout.splitlines()]
    loads = [[int(word, 16) for word in row[1:3]] for row in segments if row[:1] == ["LOAD"]]
    at = next(address - start + offset for offset, start in reversed(loads) if start <= address)
    assert int.from_bytes(image[at : at + 4], "little") == sys.hexversion
    copy = Path("python3").absolute()
    copy.write_bytes(image[: at + 2] + bytes([99]) + image[at + 3 :])
    copy.chmod(0o755)
    done = cleanperf("record", "-g", "--", copy, TREE, 0.3)
    assert "has only native frames" in done.stderr
    stacks = folded(cleanperf)
    assert through(stacks, "_PyEval_EvalFrameDefault") and not any("loop" in s for s in stacks)


def test_the_fixture_keeps_its_functions(cleanperf):
    stacks = folded(cleanperf, "-i", support.FIXTURES / "python.data")
    assert_whole(stacks, "<module>", "main", "timed", "loop")
