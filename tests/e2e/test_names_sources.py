"""Each source of names: symbol tables, debug information in all its places, and the kernel."""
import functools
import http.server
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import naming
from naming import HOT_LINE, compile_named, hottest, hottest_stack, record, rows, symbols
from support import needs, needs_root, run

INLINED = ["main", "mid", "leaf", "inner"]


def assert_fully_named(cleanperf, **options):
    assert hottest_stack(cleanperf, **options)[-4:] == INLINED
    assert hottest(rows(cleanperf, "srcline", **options)).endswith(HOT_LINE)


def record_and_check(cleanperf, program="./app"):
    record(cleanperf, program, flags=["-g"])
    assert_fully_named(cleanperf)


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=needs("clang"))])
@pytest.mark.parametrize(
    "flags",
    [
        "-gsplit-dwarf",
        "-gsplit-dwarf -gdwarf-4",
        "-gsplit-dwarf -ffunction-sections",
        "-gdwarf-4 -gz",
        "-flto -static",
    ],
)
def test_inlined_frames_and_lines(cleanperf, compiler, flags):
    compile_named(
        "app", *flags.replace("-flto", "-flto" * (compiler == "gcc")).split(), compiler=compiler
    )
    record_and_check(cleanperf)


@needs("dwp")
def test_split_dwarf_in_a_package(cleanperf):
    compile_named("app", "-gsplit-dwarf", "-gdwarf-4")
    run("dwp", "-e", "app", "-o", "app.dwp")
    next(Path().glob("*.dwo")).unlink()
    record_and_check(cleanperf)


def test_a_stale_dwo_file_gives_no_inlined_names(cleanperf):
    shutil.copy(compile_named("app", "-gsplit-dwarf"), "old")
    compile_named("app", "-gsplit-dwarf", "-Dinner=impostor")
    record(cleanperf, "./old", flags=["-g"])
    assert hottest_stack(cleanperf)[-3:] == ["main", "mid", "leaf"]


@pytest.mark.parametrize("method", ["zlib-gnu", "zstd"])
def test_compressed_dwarf(cleanperf, method):
    compile_named("app")
    if run("objcopy", f"--compress-debug-sections={method}", "app", status=None).returncode:
        pytest.skip(f"objcopy lacks {method}")
    record_and_check(cleanperf)


@needs("dwz")
def test_dwarf_shared_between_programs(cleanperf, workdir):
    compile_named("app")
    compile_named("other", "-DLEAF=other")
    run("dwz", "-m", workdir / "shared.debug", "app", "other")
    record_and_check(cleanperf)


@pytest.mark.parametrize("place", ["app.dbg", ".debug/app.dbg"])
@pytest.mark.parametrize("style", ["sha1", "none"])
def test_linked_debug_file(cleanperf, place, style):
    naming.detach_debug_file(compile_named("app", f"-Wl,--build-id={style}"), place)
    run("objcopy", f"--add-gnu-debuglink={place}", "app")
    record_and_check(cleanperf)

    run("objcopy", "--only-keep-debug", compile_named("other", "-DLEAF=impostor"), place)
    record(cleanperf, "./app")
    assert hottest(symbols(cleanperf)).startswith("app@0x")


def test_a_debug_file_that_arrives_after_the_recording(cleanperf):
    naming.detach_debug_file(compile_named("app"), "away")
    record(cleanperf, "./app", flags=["-g"])
    assert "stripped" in naming.whole_report(cleanperf)
    Path("away").rename("app.debug")
    assert_fully_named(cleanperf)


@needs("xz")
def test_mini_debug_info(cleanperf):
    naming.detach_debug_file(compile_named("app", "-gsplit-dwarf"), "mini")
    run("strip", "--strip-debug", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
    record(cleanperf, "./app")
    assert symbols(cleanperf)["leaf"] > 0.8


@pytest.fixture
def debuginfod(workdir):
    """Serves the folder `served` on loopback; yields the environment of a client."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=workdir / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": workdir / "cache",
            "no_proxy": "127.0.0.1",
        }
        server.shutdown()


def test_debuginfod_only_when_set(cleanperf, debuginfod):
    program = compile_named("app")
    naming.detach_debug_file(program, f"served/buildid/{naming.build_id(program)}/debuginfo")
    record(cleanperf, "./app", flags=["-g"])
    assert "leaf" not in symbols(cleanperf)
    assert_fully_named(cleanperf, env=debuginfod)

    record(cleanperf, "./app", flags=["-g"], env=debuginfod)
    program.unlink()
    assert_fully_named(cleanperf)


@pytest.mark.parametrize(
    "linker", [pytest.param(n, marks=needs(f"ld.{n}")) for n in ("lld", "mold")]
)
@pytest.mark.parametrize("placing", ["-pie", "-no-pie"])
def test_other_linkers(cleanperf, linker, placing):
    compile_named("app", "-gsplit-dwarf", "-fomit-frame-pointer", f"-fuse-ld={linker}", placing)
    record_and_check(cleanperf)
    assert hottest_stack(cleanperf)[0] == "_start"


@naming.x86_only
@pytest.mark.parametrize(
    "flags",
    [
        "-fcf-protection -Wl,-z,ibtplt",
        "-Wl,-z,now",
        pytest.param("-fuse-ld=lld", marks=needs("ld.lld")),
        pytest.param("-fuse-ld=mold", marks=needs("ld.mold")),
    ],
)
def test_plt_stubs(cleanperf, program, flags):
    record(cleanperf, program("named_places", "-O2", "-fno-builtin", *flags.split()), "plt")
    named = symbols(cleanperf)
    assert named["labs@plt"] > 0 and named["_init"] < 0.01


def test_vdso(cleanperf, program):
    record(cleanperf, program("named_places", "-O2"), "vdso", flags=["-g"])
    assert "clock_gettime" in hottest(symbols(cleanperf, "--dsos", "[vdso]"))
    assert "main" in hottest_stack(cleanperf, "--dsos", "[vdso]")


@needs("c++")
def test_long_templates_are_shortened_only_for_display(cleanperf, program):
    record(cleanperf, program("named_template"), flags=["-g"])
    whole = hottest(symbols(cleanperf))
    assert re.fullmatch(r"shop::shelf<std::map<.{300,}>::restock", whole)
    assert hottest_stack(cleanperf)[-2:] == [whole, whole.replace("restock", "count")]
    assert hottest(symbols(cleanperf, "--no-demangle")).startswith("_ZN4shop5shelf")


@needs("rustc")
@pytest.mark.parametrize("flags", [(), ("-O", "-Csymbol-mangling-version=v0")])
def test_rust_names(cleanperf, program, flags):
    record(cleanperf, program("named_crate", *flags))
    assert hottest(symbols(cleanperf)) == "named_crate::shop::restock"


@needs("dpkg", "/usr/bin/python3")
def test_stripped_python_is_grouped_by_function(cleanperf):
    python = Path("/usr/bin/python3").resolve()
    identity = naming.build_id(python)
    if Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug").exists():
        pytest.skip("python's debug package is installed")
    record(cleanperf, python, "-c", "sum(len(str(n)) for n in range(1_500_000))")
    named = symbols(cleanperf, "--dsos", python.name)
    assert sum(share for name, share in named.items() if name.startswith("0x")) < 0.01
    assert any(name.startswith(f"{python.name}@0x") for name in named)
    assert f"install {python.name}-dbg" in naming.whole_report(cleanperf)


def bpf_share(cleanperf):
    pattern = re.compile(r"bpf_prog_[0-9a-f]{16}_slow_filter")
    return sum(share for name, share in symbols(cleanperf).items() if pattern.fullmatch(name))


@needs_root
def test_bpf_programs_loaded_before_and_during_a_recording(cleanperf, program, background):
    filtering = program("named_filter")
    switch = Path("/proc/sys/net/core/bpf_jit_kallsyms")
    sender = background(filtering, stdout=subprocess.PIPE)
    with sender.stdout:
        if not sender.stdout.readline() or not switch.exists() or switch.read_text() != "1\n":
            pytest.skip("needs BPF programs that are compiled and listed")
    cleanperf("record", "-e", "cpu-clock", "-p", sender.pid, "--", "sleep", 0.5)
    sender.kill()
    assert bpf_share(cleanperf) > 0.1

    cleanperf("record", "-e", "cpu-clock", "--", filtering, "briefly")
    assert bpf_share(cleanperf) > 0.1

    # The kernel does not tell the target's events of what another process loads.
    cleanperf("record", "-e", "cpu-clock", "--no-inherit", "--", filtering, "briefly", "by a child")
    assert bpf_share(cleanperf) > 0.1


@needs_root
def test_kernel_names_survive_a_damaged_cache(cleanperf, workdir):
    environment = {"XDG_CACHE_HOME": workdir / "cache"}
    cache = workdir / "cache" / "cleanperf" / "kernel-symbols"
    listed = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    copy = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30"]
    for damage in (lambda data: data, lambda data: data[:1000], lambda data: data):
        cleanperf("record", "-e", "cpu-clock:k", "--", *copy, env=environment)
        assert hottest(symbols(cleanperf, env=environment)) in listed
        assert cache.stat().st_mode & 0o77 == 0
        cache.write_bytes(damage(cache.read_bytes()))
