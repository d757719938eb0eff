"""Java's methods, in a JVM that was started with no flags."""
import platform
import shutil

import pytest

import support
from languages import assert_shares, each, folded, hot_line, start_ready
from stacks import CUT, cut_share, through
from workloads import runtimes

TREE = support.PROGRAMS / "CallTree.java"
NAME = "example.CallTree"
JAVA = shutil.which("java")
pytestmark = [
    pytest.mark.alone,
    pytest.mark.threads,
    support.needs("javac"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64"),
]


@pytest.fixture(scope="module")
def classes(session_dir):
    support.run("javac", "--release", 11, "-d", session_dir / "classes", TREE)
    return "-cp", session_dir / "classes"


def callers_of(stacks, method):
    """Samples by the program's own methods, down to this one."""
    found = through(stacks, f"{NAME}.{method}")
    return [
        ([name.split(".")[-1] for name in stack if name.startswith(NAME + ".")], count)
        for stack, count in found.items()
        if CUT not in stack
    ]


@each(runtimes.javas())
def test_attaching_gives_each_method_its_share(cleanperf, background, classes, runtime):
    process = start_ready(background, runtime, *classes, NAME, 4)
    cleanperf("record", "-g", "-p", process.pid)
    stacks = folded(cleanperf)
    assert_shares(stacks, process.stdout.read(), NAME + ".", points=3)
    assert cut_share(stacks) < 0.03
    for calls, _ in callers_of(stacks, "mix"):
        assert calls == ["main", "timed", "inlining", "mix"]
    in_zlib = [stack for stack in stacks if "java.util.zip.Deflater.deflate" in stack]
    assert any(name.startswith("Java_java_util_zip") for stack in in_zlib for name in stack)


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param(["-Xint"], id="interpreted"),
        pytest.param(["-XX:TieredStopAtLevel=1"], id="first compiler"),
        pytest.param(
            ["-XX:ReservedCodeCacheSize=3m", "-XX:CompileThresholdScaling=0.05"], id="flushed"
        ),
        pytest.param(["-XX:+PreserveFramePointer"], id="frame pointers"),
    ],
)
def test_each_kind_of_code(cleanperf, classes, flags):
    cleanperf("record", "-g", "--", JAVA, *flags, *classes, NAME, 1)
    stacks = folded(cleanperf)
    for calls, _ in callers_of(stacks, "descend"):
        assert calls[:3] == ["main", "timed", "recursion"] and set(calls[3:]) == {"descend"}
    # Code that is freed before the recorder has read it cuts a stack, so a slow recorder cuts more.
    assert cut_share(through(stacks, NAME + ".descend")) < (0.2 if support.IS_SANITIZED else 0.03)


def test_lines_for_an_ordinary_user(unprivileged, classes):
    exact = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-XX:-UsePerfData"
    unprivileged("record", "-g", "--", JAVA, *exact, *classes, NAME, 2)
    flags = "--no-children", "--sort", "symbol,srcline", "-S", NAME + ".mix"
    (event,) = unprivileged.report(*flags)["events"]
    assert event["rows"][0]["srcline"] == f"CallTree.java:{hot_line(TREE)}"


def test_a_wait_has_its_java_frames(cleanperf, workdir):
    (workdir / "Nap.java").write_text(
        """class Nap {
            static void nap() throws Exception { Thread.sleep(50); }
            public static void main(String[] a) throws Exception {
                for (int i = 0; i < 30; i++) nap();
            }
        }"""
    )
    support.run("javac", "Nap.java")
    cleanperf("record", "--off-cpu", "--", JAVA, "Nap")
    rows = cleanperf.report("--wall", "--children")["events"][0]["rows"]
    (nap,) = (row for row in rows if row["symbol"] == "Nap.nap")
    assert nap["children_period"] / 1e9 == pytest.approx(1.5, rel=0.25)


def test_top(tmux, background, classes):
    process = start_ready(background, JAVA, *classes, NAME, 60)
    tmux("top", "-p", process.pid).shows(NAME + ".descend")
