"""Stacks of code that gcc and glibc did not make: assembly, fibers, Go, musl, i386 and JITs."""
import shutil
from pathlib import Path

import pytest

import support
from naming import x86_only
from stacks import CUT, assert_whole, cut_share, parse_folded, through
from support import PROGRAMS, needs

pytestmark = x86_only
POINTERS = ["-fomit-frame-pointer", "-fno-omit-frame-pointer"]

# Stops the recorder until a short command is over.
STALLING = "sh", "-c", 'kill -STOP $PPID; (sleep 0.4; kill -CONT $PPID) & exec "$@"', "sh"


@pytest.fixture
def stacks_of(cleanperf):
    def record(*command, flags=("-g",)):
        cleanperf("record", *flags, "--", *command)
        done = cleanperf("export", "--format", "folded", "--no-inline", "--context", "user")
        return parse_folded(done.stdout)

    return record


def assert_right_or_cut(stacks, *calls):
    for stack in through(stacks, calls[-1]):
        named = [name for name in stack if name in calls]
        assert named == list(calls) or CUT in stack, stack


@pytest.mark.parametrize("pointers", POINTERS)
@pytest.mark.parametrize(
    "shape, leaf",
    [("assembly", "aligning"), ("wrong_table", "misdescribed"), ("epilogue", "realigning")],
)
def test_no_caller_is_skipped(stacks_of, program, pointers, shape, leaf):
    stacks = stacks_of(program("odd_frames", "-O2", "-fno-builtin", pointers), shape)
    assert_right_or_cut(stacks, "main", shape, leaf)
    if (shape, pointers) != ("assembly", "-fomit-frame-pointer"):  # Which leaves nothing to go by.
        assert cut_share(through(stacks, leaf)) < 0.2


@pytest.mark.parametrize("pointers", POINTERS)
@pytest.mark.parametrize("shape", ["context", "own_fiber"])
def test_a_fibers_stack_is_whole(stacks_of, program, pointers, shape):
    stacks = stacks_of(program("odd_frames", "-O2", pointers), shape)
    assert_whole(stacks, "in_fiber", "burn")
    assert not any("main" in stack for stack in through(stacks, "burn"))


def test_code_that_was_moved_to_anonymous_memory(stacks_of, program):
    stacks = stacks_of(program("odd_frames", "-O2"), "moved")
    assert through(stacks, "burn").total() > 0.9 * stacks.total()
    assert_whole(stacks, "main", "moved", "burn")


@needs("musl-gcc")
@pytest.mark.parametrize("linking", [(), ("-static",)])
@pytest.mark.parametrize("shape, root", [("recursion", "main"), ("thread", "in_thread")])
def test_musl(stacks_of, program, linking, shape, root):
    shapes = program("stack_shapes", "-O2", *linking, compiler="musl-gcc")
    assert_whole(stacks_of(shapes, shape, 3), root, "recursion", *["descend"] * 3, "burn")


@pytest.mark.parametrize("pointers", POINTERS)
def test_a_32_bit_program(stacks_of, pointers):
    Path("bare.c").write_text(
        "static volatile int sink;\n"
        "__attribute__((noipa)) void leaf(void) { while (++sink < 80000000); }\n"
        "__attribute__((noipa)) void middle(void) { leaf(); sink++; }\n"
        'void _start(void) { middle(); __asm__("int $0x80" :: "a"(1), "b"(0)); }\n'
    )
    support.run("cc", "-m32", "-O2", "-static", "-nostdlib", pointers, "bare.c", "-o", "bare")
    if support.run("sh", "-c", "./bare", status=None).returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    assert_whole(stacks_of("./bare"), "_start", "middle", "leaf")


def build_go(name, *flags):
    support.run("go", "build", *flags, "-o", name, PROGRAMS / f"{name}.go", timeout=600)
    return f"./{name}"


@needs("go")
@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",)], ids=["with names", "stripped"])
def test_go_across_its_system_stack(stacks_of, flags):
    binary = build_go("system_stack", *flags)
    stacks = through(stacks_of(binary, "callers"), "runtime.callers.func1")
    assert_right_or_cut(stacks, "main.main", "main.callers", "runtime.callers.func1")
    assert cut_share(stacks) < 0.02
    # The collector's workers have a gap in their stacks, and spin while the main thread has no CPU.
    stacks = stacks_of(binary, "allocate")
    for stack in [stack for stack in stacks if "runtime.gcBgMarkWorker.func2" in stack]:
        del stacks[stack]
    assert cut_share(stacks) < 0.05
    assert_whole(stacks_of(binary, "loop"), "runtime.main", "main.main", "main.loop")


@needs("go")
def test_go_calling_c(stacks_of):
    stacks = stacks_of(build_go("calls_c"))
    assert_right_or_cut(stacks, "main.main", "main.viaC", "c_entry", "c_leaf")
    for stack in through(stacks, "c_leaf"):
        assert "c_entry" in stack and "main.viaC" in stack, stack


def test_a_jits_own_unwind_tables(stacks_of, program):
    stacks = stacks_of(program("named_jit"), "tables", "generated", 200)
    assert_whole(stacks, "_start", "main", "generated")


def test_a_jits_tables_are_used_by_a_recorder_that_wakes_after_its_end(stacks_of, program):
    stacks = stacks_of(*STALLING, program("named_jit"), "tables", "generated", 10)
    assert_whole(stacks, "_start", "main", "generated")


@pytest.mark.parametrize(
    "option, wrapper, turns",
    [("perf", (), 30_000_000), ("perf_jit", (), 30_000_000), ("perf_jit", STALLING, 3_000_000)],
    ids=["map", "dump", "only the dump's tables"],
)
def test_pythons_trampolines(stacks_of, option, wrapper, turns, monkeypatch):
    monkeypatch.setenv("PYENV_VERSION", "3.13")
    python = shutil.which("python3.13") or "python3"
    probe = "import sys; sys.exit(not sys.is_stack_trampoline_active())"
    script = (
        "import os\nopen('pid', 'w').write(str(os.getpid()))\n"
        f"def leaf():\n for i in range({turns}): pass\n"
        "def middle(): leaf()\nmiddle()\n"
    )
    if support.run(python, "-X", option, "-c", probe, status=None).returncode:
        pytest.skip(f"needs a Python with -X {option}")
    python = support.run(python, "-c", "import sys; print(sys.executable)").stdout.strip()
    stacks = stacks_of(*wrapper, python, "-X", option, "-c", script, flags=("-g", "-F", 1000))
    for litter in "jit-{}.dump", "perf-{}.map":
        Path("/tmp", litter.format(Path("pid").read_text())).unlink(missing_ok=True)
    assert_whole(stacks, "py::middle:<string>", "py::leaf:<string>")
