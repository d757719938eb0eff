"""Names come from the code that ran, whatever happens to its file."""
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import naming
import support
from naming import compile_named, hottest, record, symbols, whole_report
from support import needs_root, run

with_and_without_ids = pytest.mark.parametrize("linking", ["-Wl,--build-id", "-Wl,--build-id=none"])


def compile_two(*flags):
    compile_named("old", "-DLEAF=in_old", *flags)
    compile_named("new", "-DLEAF=in_new", *flags)


def assert_half_each(cleanperf, *names):
    named = symbols(cleanperf)
    assert all(0.25 < named[name] < 0.75 for name in names), named


@with_and_without_ids
@pytest.mark.parametrize("change", ["mv new old", "cp new old", "rm old", ": >old"])
def test_a_file_that_changes_after_it_ran(cleanperf, linking, change):
    compile_two(linking)
    record(cleanperf, "sh", "-c", f"./old; {change}")
    named = symbols(cleanperf)
    assert hottest(named) == "in_old" and "in_new" not in named


@with_and_without_ids
@pytest.mark.parametrize("change", ["mv", "cp"])
def test_two_programs_at_one_path(cleanperf, linking, change):
    compile_two(linking)
    record(cleanperf, "sh", "-c", f"./old; {change} new old; ./old")
    assert_half_each(cleanperf, "in_old", "in_new")


@with_and_without_ids
def test_a_private_mount(cleanperf, linking):
    naming.require_namespaces("-rm")
    compile_two(linking)
    Path("box").mkdir()
    shutil.copy("old", "box/app")
    script = "mount -t tmpfs none box && cp new box/app && box/app"
    record(cleanperf, "unshare", "-rm", "sh", "-c", script)
    named = symbols(cleanperf)
    assert hottest(named) == "in_new" and "in_old" not in named


def test_a_running_program_whose_file_is_gone(cleanperf, background):
    program = compile_named("app", "-DTICKS=1000000000")
    spinner = background(program)
    support.wait_until(lambda: Path(f"/proc/{spinner.pid}/exe").resolve() == program)
    compile_named("other", "-DLEAF=impostor").rename(program)
    record(cleanperf, "sleep", 0.5, flags=["-p", spinner.pid])
    assert hottest(symbols(cleanperf)) == "leaf"


@pytest.mark.alone
def test_brief_programs_are_named_beside_thousands_of_descriptors(cleanperf, background):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 8192:
        pytest.skip("needs `ulimit -Hn` of 8192")
    events = "cpu-clock", "major-faults", "migrations", "alignment-faults", "emulation-faults"
    names = [f"brief{number}" for number in range(4)]
    for name in names:
        compile_named(name, f"-DLEAF=in_{name}", "-DTICKS=20000")
    script = (
        "import os, sys, threading, time\n"
        f"for _ in range({4200 // len(events) // os.cpu_count()}):\n"
        " threading.Thread(target=time.sleep, args=[60], daemon=True).start()\n"
        "print(flush=True); input()\n"
        "for name in sys.argv[1:]: os.system(f'./{name}; rm {name}')"
    )
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    target = background("/usr/bin/python3", "-c", script, *names, **pipes)
    target.stdout.readline()
    flags = "-e", ",".join(events), "-p", target.pid
    recorder = background(support.BINARY, "record", *flags, "sh", "-c", ": >started; sleep 60")
    support.wait_until(Path("started").exists)
    target.communicate(b"\n")
    recorder.terminate()
    recorder.wait(60)
    named = {row["symbol"] for row in cleanperf.report("--sort", "symbol")["events"][0]["rows"]}
    assert named >= {f"in_{name}" for name in names}


def test_two_libraries_at_one_address(cleanperf, program):
    compile_two("-shared", "-fPIC")
    first, second = record(cleanperf, program("named_places"), "./old", "./new").stdout.split()
    assert first == second
    assert_half_each(cleanperf, "in_old", "in_new")


def test_fork_without_exec(cleanperf, program):
    record(cleanperf, program("named_places", "-O2"), "fork", flags=["-g"])
    assert_half_each(cleanperf, "in_child", "in_parent")
    assert naming.hottest_stack(cleanperf, "--symbols", "in_child")[-2:] == ["main", "in_child"]


def test_exec_between_fixed_addresses(cleanperf):
    compile_two("-no-pie", "-fomit-frame-pointer")
    record(cleanperf, "./old", "./new", flags=["-g"])
    assert_half_each(cleanperf, "in_old", "in_new")
    for name in ("old", "new"):
        stack = naming.hottest_stack(cleanperf, "--comms", name)
        assert stack[-4:] == ["main", "mid", f"in_{name}", "inner"]


@with_and_without_ids
def test_the_report_outlives_the_binary(cleanperf, linking):
    def reports():
        by_line = whole_report(cleanperf, "--sort", "symbol,srcline")
        return whole_report(cleanperf), by_line, cleanperf("script").stdout

    program = compile_named("app", linking)
    record(cleanperf, program, flags=["-g"])
    before = reports()
    assert "inner" in before[0] and naming.HOT_LINE in before[1]
    compile_named("app", linking, "-DLEAF=impostor", "-O0")
    assert reports() == before
    program.unlink()
    assert reports() == before


@needs_root
def test_the_report_needs_nothing_of_this_machine(cleanperf):
    naming.require_namespaces("-m")
    cleanperf("record", "-g", "--", "dd", "if=/dev/urandom", "of=/dev/null", "count=30000")
    hide = "mount --bind /dev/null /proc/kallsyms; mount -t tmpfs none /usr/lib/debug; exec $@"
    elsewhere = cleanperf.under("unshare", "-m", "sh", "-c", hide, "sh")
    Path("empty").mkdir()
    flags = ["--sort", "context,dso,symbol,srcline"]
    assert elsewhere.report("--symfs", "empty", *flags) == cleanperf.report(*flags)


def test_the_first_stored_format_still_reads(cleanperf):
    flags = ["-i", support.FIXTURES / "stored-names-1.data"]
    assert naming.hottest_stack(cleanperf, *flags)[-4:] == ["main", "mid", "leaf", "inner"]
    assert hottest(naming.rows(cleanperf, "srcline", *flags)).endswith("named.c:12")


@with_and_without_ids
def test_perfs_recording_never_gets_another_files_names(cleanperf, perf, linking, workdir):
    compile_two(linking)
    record(perf, "./old", flags=["-N"])
    assert hottest(symbols(cleanperf)) == "in_old"

    copy = workdir / "root" / workdir.relative_to("/") / "old"
    copy.parent.mkdir(parents=True)
    shutil.copy("old", copy)
    os.rename("new", "old")
    assert hottest(symbols(cleanperf)).startswith("0x")
    assert "--symfs" in whole_report(cleanperf)
    assert hottest(symbols(cleanperf, "--symfs", "root")) == "in_old"


def test_perf_noted_the_replacement(cleanperf, perf):
    compile_two()
    record(perf, "sh", "-c", "./old; mv new old")
    assert "in_new" not in symbols(cleanperf)
    assert "another file" in whole_report(cleanperf)


@with_and_without_ids
def test_a_file_overwritten_during_perfs_recording(cleanperf, perf, linking):
    compile_named("old", linking)
    record(perf, "sh", "-c", "./old; sleep 3; ./old", flags=["-N"])
    assert hottest(symbols(cleanperf)) == "leaf"
    # As if it had been written a second before the recording ended.
    written = time.time() + 5
    os.utime("old", (written - 1, written - 1))
    os.utime("perf.data", (written, written))
    assert "leaf" not in symbols(cleanperf)


def test_perfs_build_id_cache(cleanperf, perf, workdir):
    program = compile_named("app")
    record(perf, program, env={"HOME": workdir})
    program.unlink()
    assert hottest(symbols(cleanperf, env={"HOME": workdir})) == "leaf"


@pytest.mark.parametrize("trap", ["fifo", "device", "huge", "garbage"])
def test_a_hostile_debug_file_costs_only_its_own_names(cleanperf, trap):
    naming.detach_debug_file(compile_named("app", "-Wl,--build-id=none"), "app.dbg")
    run("objcopy", "--add-gnu-debuglink=app.dbg", "app")
    debug = Path("app.dbg")
    content = debug.read_bytes()
    debug.unlink()
    if trap == "fifo":
        os.mkfifo(debug)
    elif trap == "device":
        debug.symlink_to("/dev/zero")
    else:
        debug.write_bytes(content if trap == "huge" else content[:64] + b"\xff" * len(content))
        os.truncate(debug, 1 << 40 if trap == "huge" else len(content))
    record(cleanperf, "./app", compile_named("sound"))
    named = symbols(cleanperf)
    assert 0.25 < named["leaf"] < 0.75 and any(name.startswith("app@0x") for name in named)


@needs_root
@pytest.mark.parametrize("mode, readable", [(0o644, True), (0o600, False)])
def test_root_reads_only_what_the_workload_could(cleanperf, mode, readable):
    naming.detach_debug_file(compile_named("app", "-DLEAF=secret"), "private")
    os.chmod("private", mode)
    os.symlink("private", "app.debug")
    os.chown("app", support.NOBODY, support.NOBODY)
    record(cleanperf, *naming.AS_NOBODY, "./app")
    assert ("secret" in symbols(cleanperf)) == readable


def test_an_unprivileged_user_keeps_names_too(unprivileged):
    compile_two()
    record(unprivileged, "sh", "-c", "./old; mv -f new old", stdout=subprocess.DEVNULL)
    assert hottest(symbols(unprivileged)) == "in_old"
