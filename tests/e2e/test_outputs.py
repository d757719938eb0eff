"""No command destroys a file by mistake, leaves half of one, or dies without a word."""
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

import support
import synthetic

WRITERS = {
    "export": ("export", "--format", "folded", "-i", "a.data", "-o"),
    "page": ("export", "--format", "html", "-i", "a.data", "-o"),
    "diff": ("diff", "a.data", "b.data", "--flame-graph"),
    "stat": ("stat", "-e", "task-clock", "-o"),
}


def write(cleanperf, writer, path, **options):
    return cleanperf(*WRITERS[writer], path, *["true"] * (writer == "stat"), **options)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def recordings():
    recording = synthetic.Recording()
    for i in range(30):
        recording.sample("main;work", time=synthetic.SECOND + i * synthetic.SECOND // 10)
    recording.write()
    for name in "a.data", "b.data", "perf.data.old":
        Path(name).write_bytes(Path("perf.data").read_bytes())


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("target", ["a.data", "./b.data", "perf.data", "symbolic", "hard"])
def test_no_result_replaces_a_recording(cleanperf, recordings, writer, target):
    os.symlink("a.data", "symbolic")
    os.link("a.data", "hard")
    before = folder()
    done = write(cleanperf, writer, target, status=None)
    assert done.returncode and target in done.stderr
    assert folder() == before


def test_a_flame_graph_whose_name_was_forgotten(cleanperf, recordings):
    before = folder()
    assert cleanperf("diff", "--flame-graph", "a.data", "b.data", status=None).returncode
    assert folder() == before


@pytest.mark.parametrize("writer", WRITERS)
def test_a_result_that_does_not_fit_leaves_the_old_one(cleanperf, recordings, writer):
    Path("result").write_text("earlier")
    before = folder()
    done = write(cleanperf.under("prlimit", "--fsize=10"), writer, "result", status=None)
    assert 0 < done.returncode < 128 and "result" in done.stderr
    assert folder() == before
    write(cleanperf, writer, "result")
    assert Path("result").read_text() != "earlier"


@pytest.mark.parametrize("verb", [("record",), ("profile",), ("stat", "--json", "-o", "counts")])
@pytest.mark.parametrize("command", ["./absent", "./no_interpreter"])
def test_a_command_that_cannot_run_changes_nothing(cleanperf, recordings, verb, command):
    Path("counts").write_text("earlier")
    Path("no_interpreter").write_text("#!/no/such/shell\n")
    Path("no_interpreter").chmod(0o755)
    before = folder()
    done = cleanperf(*verb, command, status=127)
    assert ("#!" in done.stderr) == (command == "./no_interpreter")
    assert "wrote" not in done.stderr and folder() == before


def test_a_run_without_descriptors_changes_nothing(cleanperf, recordings):
    before, refused = folder(), 0
    for limit in range(5, 12 + os.cpu_count()):
        limited = cleanperf.under("prlimit", f"--nofile={limit}")
        if not limited("record", "-g", "true", status=None).returncode:
            break
        refused += 1
        assert folder() == before, limit
    assert refused


def test_one_writer_at_a_time(cleanperf, background):
    script = "touch started; until [ -e finish ]; do sleep 0.02; done"
    first = background(support.BINARY, "profile", "sh", "-c", script, stdout=subprocess.DEVNULL)
    support.wait_until(Path("started").exists)
    assert "another" in cleanperf("record", "true", status=125).stderr
    Path("finish").touch()
    assert first.wait() == 0
    assert "until" in cleanperf("report", "--header-only").stdout


def test_a_recording_that_the_command_removes(cleanperf):
    cleanperf("record", "sh", "-c", "until rm perf.data; do sleep 0.02; done")
    assert cleanperf.report()["complete"]


@pytest.mark.parametrize("verb", ["record", "stat"])
@pytest.mark.parametrize("name", ["USR1", "USR2"])
def test_user_signals_end_nothing(cleanperf, verb, name):
    cleanperf(verb, "sh", "-c", f"kill -{name} $PPID; sleep 0.1")


@pytest.mark.parametrize("number", [signal.SIGXCPU, signal.SIGALRM, signal.SIGVTALRM])
def test_a_fatal_signal_is_named(cleanperf, number):
    def no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    script = f"kill -{int(number)} $PPID"
    done = cleanperf("record", "sh", "-c", script, status=None, preexec_fn=no_core)
    assert done.returncode and f"cleanperf: ended by {number.name}" in done.stderr


@support.not_sanitized
def test_a_recording_that_shrinks_under_its_reader(background):
    recording = synthetic.Recording()
    recording.sample(";".join("abcdefgh"), 40000)
    recording.write()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    reader = background(support.BINARY, "report", "-D", **pipes)
    reader.stdout.read(1000)
    os.truncate("perf.data", 0)
    assert b"cleanperf: " in reader.communicate()[1] and reader.returncode == 1


def test_counts_after_a_line_that_the_command_left_open(cleanperf, program):
    for name, work in ("before.json", 1), ("after.json", 60):
        script = f"printf busy >&2; {program('spin')} {work}"
        done = cleanperf("stat", "--json", "-r", 3, "-e", "task-clock,faults", "sh", "-c", script)
        Path(name).write_text(done.stderr)
    done = cleanperf("diff", "--fail-above", 50, "before.json", "after.json", status=1)
    assert "task-clock" in done.stdout


@pytest.mark.parametrize("span", ["1.5,2.5", "1.5, 2.5", " 1.5 ,2.5 "])
def test_spaces_in_a_time_span(cleanperf, recordings, span):
    assert len(cleanperf("script", "-G", "-F", "time", "--time", span).stdout.split()) == 11


def test_a_second_input_is_not_ignored(cleanperf, recordings):
    assert "-i" in cleanperf("annotate", "-i", "a.data", "-i", "b.data", status=2).stderr
