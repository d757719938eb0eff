"""Stacks that are unwound in the kernel."""
import ctypes
import re
import signal
import subprocess
from pathlib import Path

import pytest

import support
from languages import folded
from stacks import SHAPES, assert_whole, cut_share
from workloads import ROOT

NO_POINTERS = ("-O2", "-fomit-frame-pointer", "-fno-builtin", "-pthread")
WORDS = ROOT / "workloads" / "words"
IN_KERNEL = ("record", "-g", "--unwind", "kernel")
pytestmark = [support.needs_root, pytest.mark.threads, pytest.mark.alone]


def share_in_kernel(cleanperf):
    (event,) = cleanperf.report("--sort", "comm")["events"]
    return event["quality"]["unwound_in_kernel"] / event["samples"]


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(cleanperf, program, shape):
    cleanperf(*IN_KERNEL, "--", program("stack_shapes", *NO_POINTERS), shape)
    assert_whole(folded(cleanperf, "--no-inline", "--context", "user"), *SHAPES[shape])


def command_of(language, program):
    if language == "go":
        support.run("go", "build", "-o", "words", WORDS / "words.go")
    return {
        "c++": lambda: [program(WORDS / "words.cc", "-O2"), 2],
        "rustc": lambda: [program(WORDS / "words.rs", "-O"), 2],
        "go": lambda: ["./words", 2],
        "python3": lambda: ["/usr/bin/python3", WORDS / "words.py", 2],
        "cc": lambda: ["sh", "-c", f"for n in 1 2; do c++ -O2 {WORDS}/words.cc -o $n & done; wait"],
    }[language]()


@pytest.mark.parametrize(
    "language",
    [pytest.param(name, marks=support.needs(name)) for name in "c++ rustc go python3 cc".split()],
)
def test_both_unwinders_agree(cleanperf, program, language):
    done = cleanperf("record", "-g", "--unwind", "both", "--", *command_of(language, program))
    verdict = re.search(r"had (\d+) of the \d+\s+stacks,\s+and\s+(\d+)\s+differ", done.stderr)
    compared, differing = map(int, verdict.groups())
    assert compared > 300 and differing <= compared / 1000


@pytest.mark.parametrize("depth, frame_bytes", [(1000, 16), (64, 16384)])
def test_deep_and_large_stacks_are_whole(cleanperf, program, depth, frame_bytes):
    cleanperf(*IN_KERNEL, "--", program("deep_stack", *NO_POINTERS), depth, frame_bytes, 2)
    stacks = folded(cleanperf, "--no-inline", "--context", "user")
    whole = {stack: count for stack, count in stacks.items() if stack[0] == "_start"}
    assert {stack.count("descend") for stack in whole if "burn" in stack} == {depth}
    assert sum(whole.values()) > stacks.total() / 2


def test_short_lived_processes_keep_whole_stacks(cleanperf):
    cleanperf(*IN_KERNEL, "--", "sh", "-c", "for n in $(seq 400); do ls -l /usr/lib; done")
    assert cut_share(folded(cleanperf)) < 0.02


def test_each_sample_is_there_once(cleanperf, program):
    spinner = program("deep_stack", *NO_POINTERS)
    cleanperf(*IN_KERNEL, "-c", 500000, "-e", "cpu-clock", "--", spinner, 3, 16, 2)
    (event,) = cleanperf.report()["events"]
    times = cleanperf("script", "-G", "--ns", "-F", "time").stdout.split()
    assert event["samples"] == pytest.approx(4000, rel=0.1) and len(set(times)) == len(times)
    assert share_in_kernel(cleanperf) > 0.5


def test_a_long_run_moves_to_the_kernel_and_a_short_one_does_not(cleanperf, program):
    spinner = program("deep_stack", *NO_POINTERS)
    for flags, seconds, moves in ([], 2, True), ([], 0.1, False), (["--unwind", "user"], 1, False):
        cleanperf("record", "-g", *flags, "--", spinner, 3, 16, seconds)
        assert (share_in_kernel(cleanperf) > 0) == moves


@support.needs("strace")
@support.not_sanitized
def test_an_event_has_its_program_before_a_task_can_inherit_it(cleanperf):
    cleanperf.under("strace", "-o", "calls", "-e", "trace=perf_event_open,ioctl,bpf")(
        *IN_KERNEL, "true"
    )
    calls = Path("calls").read_text()
    at_once = re.findall(r"perf_event_open.* = (\d+)\nioctl\(\1, PERF_EVENT_IOC_SET_BPF", calls)
    assert len(at_once) == calls.count("PERF_EVENT_IOC_SET_BPF") > 0


def test_a_user_without_bpf_is_told_why(unprivileged):
    reason = "needs root, or CAP_BPF"
    assert reason in " ".join(unprivileged("record", "-g", "--explain", "true").stdout.split())
    assert reason in unprivileged(*IN_KERNEL, "true", status=125).stderr
    assert "from copies of the stack" in unprivileged("doctor").stdout


def is_loaded(kind, number):
    """Opens nothing, unlike bpftool: the kernel never frees a table of programs that is closed
    again while it waits to be emptied."""
    next_id, found = getattr(ctypes.CDLL("libbpf.so.1"), f"bpf_{kind}_get_next_id"), ctypes.c_uint()
    return next_id(number - 1, ctypes.byref(found)) == 0 and found.value == number


@pytest.mark.parametrize("mode", [IN_KERNEL, ("record", "--off-cpu")], ids=["stacks", "waits"])
def test_a_killed_recorder_leaves_nothing_in_the_kernel(cleanperf, background, mode):
    command = (*cleanperf.prefix, *mode, "--", "sh", "-c", "echo; exec sleep 100")
    recorder = background(*command, stdout=subprocess.PIPE)
    recorder.stdout.readline()
    # A descriptor may be closed before it is read.
    notes = support.run("cat", *Path(f"/proc/{recorder.pid}/fdinfo").iterdir(), status=None).stdout
    held = {(kind, int(number)) for kind, number in re.findall(r"(prog|map)_id:\s+(\d+)", notes)}
    assert {kind for kind, number in held if is_loaded(kind, number)} == {"prog", "map"}
    recorder.send_signal(signal.SIGKILL)
    support.wait_until(lambda: not any(is_loaded(*each) for each in held))


@support.needs("go")
def test_a_stack_that_the_kernel_cannot_walk_is_no_worse_for_its_short_copy(cleanperf, program):
    """Each has a step that only the recorder's unwinder takes."""
    shapes = program("stack_shapes", *NO_POINTERS)
    cleanperf(*IN_KERNEL, "--", shapes, "signalled", 1, 0.8)
    assert_whole(folded(cleanperf, "--no-inline", "--context", "user"), *SHAPES["signalled"])
    cleanperf(*IN_KERNEL, "--", *command_of("go", program))
    (event,) = cleanperf.report("--sort", "comm")["events"]
    assert event["quality"]["truncated_stacks"] < 0.03 * event["samples"]
    assert event["quality"]["reconciled"] < 0.01 * event["samples"]
