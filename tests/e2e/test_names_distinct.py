"""A name is that of the code that ran, from any source that has it, and of nothing else."""
import os
import re
import signal
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

import naming
import support
from naming import hottest, record, symbols
from stacks import parse_folded
from support import PROGRAMS, needs

BURN = "for (volatile long i = 0; i < 30000000; i++);"


def inlined_stacks(cleanperf):
    folded = parse_folded(cleanperf("export", "--format", "folded").stdout)
    return [[re.sub(r"_\[i\]$| \(inlined\)$", "", name) for name in stack] for stack in folded]


@pytest.fixture
def namesakes():
    def build(compiler, *flags):
        support.run(compiler, "-O2", "-g", *flags, PROGRAMS / "namesakes.cc", "-o", "namesakes")
        return "./namesakes"

    return build


def test_overloads_have_a_row_each(cleanperf, namesakes):
    record(cleanperf, namesakes("g++"))
    rows = cleanperf.report("--sort", "symbol", "-S", "parse")["events"][0]["rows"]
    assert {row["symbol"] for row in rows} == {"parse"}
    assert sorted(row["distinct_symbol"] for row in rows) == ["parse(double)", "parse(int)"]
    text = cleanperf("report", "--stdio").stdout
    assert "parse(double)" in text and "parse(int)" in text


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_static_functions_of_one_name_have_a_row_each(cleanperf, debug):
    for name in "one", "two":
        Path(f"{name}.c").write_text(
            f"static void work(void) {{ {BURN} }} void {name}(void) {{ work(); }}"
        )
    Path("main.c").write_text("void one(void), two(void); int main(void) { one(); two(); }")
    support.run("cc", debug, "one.c", "two.c", "main.c", "-o", "twice")
    record(cleanperf, "./twice", flags=["-g"])
    leaves = {stack[-1] for stack in inlined_stacks(cleanperf) if stack[-1].startswith("work")}
    assert len(leaves) == 2


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=needs("clang++"))])
def test_inlined_functions_keep_their_namespace(cleanperf, namesakes, compiler):
    record(cleanperf, namesakes(compiler), flags=["-g"])
    leaves = {stack[-1] for stack in inlined_stacks(cleanperf) if stack[-1].endswith("run")}
    assert leaves == {"disk::run", "net::run"}


@needs("clang++", "ld.lld")
def test_folded_functions_keep_their_own_inlined_frames(cleanperf, namesakes):
    flags = "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"
    record(cleanperf, namesakes("clang++", *flags), flags=["-g"])
    pairs = {tuple(stack[-2:]) for stack in inlined_stacks(cleanperf) if "inside" in stack[-1]}
    assert len(pairs) == 1 and pairs < {("used", "inside_used"), ("unused", "inside_unused")}


def test_a_function_inlined_into_its_alias_is_one_frame(cleanperf):
    record(cleanperf, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=400000", flags=["-g"])
    writing = [stack for stack in inlined_stacks(cleanperf) if stack[-1].endswith("write")]
    assert writing and not any(
        stack[-2].endswith("_write") for stack in writing if "libc" in stack[-2]
    )


@pytest.mark.parametrize(
    "mangled, name",
    [
        ("_Z4foldIlQ8IntegralIT_EEvl", "fold<long>"),
        ("_Z4sortITk8SortablecEvT_", "sort<char>"),
        ("_Z4pickITnDaLi7EEvv", "pick<7>"),
        ("_ZNH4Node5visitES_", "Node::visit"),
    ],
)
def test_names_of_newer_cxx(cleanperf, mangled, name):
    Path("new.c").write_text(
        f'void f(void) __asm__("{mangled}"); void f(void) {{ {BURN} }} int main(void) {{ f(); }}'
    )
    support.run("cc", "new.c", "-o", "new")
    record(cleanperf, "./new")
    assert hottest(symbols(cleanperf)) == name


@needs("dwz")
@pytest.mark.parametrize("form", [(), ("-5",)])
def test_debug_information_that_two_programs_share(cleanperf, form):
    Path("shared.h").write_text(
        "struct wide { long a, b, c, d; char *name; };\n"
        f"static inline __attribute__((always_inline)) void inner(struct wide *w) {{ {BURN} }}\n"
    )
    for name in "ab":
        Path(f"{name}.c").write_text('#include "shared.h"\nint main(void) { inner(0); }\n')
        support.run("cc", "-O1", "-g", f"{name}.c", "-o", name)
    support.run("dwz", *form, "-m", "common.debug", "a", "b")
    record(cleanperf, "./a", flags=["-g"])
    assert naming.hottest_stack(cleanperf)[-2:] == ["main", "inner"]


@needs("go")
def test_stripped_go(cleanperf):
    source = PROGRAMS / "system_stack.go"
    support.run("go", "build", "-ldflags=-s -w", "-o", "stripped", source, timeout=600)
    record(cleanperf, "./stripped", "loop")
    assert hottest(symbols(cleanperf)) == "main.loop"
    assert hottest(naming.rows(cleanperf, "srcfile")) == str(source)


def test_a_library_that_is_mapped_from_an_archive(cleanperf):
    page = os.sysconf("SC_PAGESIZE")
    Path("library.c").write_text(f"void packed(void) {{ {BURN} }}")
    Path("loader.c").write_text(
        "#include <fcntl.h>\n#include <stdlib.h>\n#include <sys/mman.h>\n"
        "int main(int argc, char **argv) {\n"
        f'char *at = mmap(0, 2 * {page}, 5, MAP_PRIVATE, open("app.zip", O_RDONLY), {page});\n'
        "((void (*)(void))(at + strtol(argv[1], 0, 16)))(); }\n"
    )
    support.run("cc", "-shared", "-fPIC", "-fno-stack-protector", "library.c", "-o", "x.so")
    support.run("cc", "loader.c", "-o", "loader")
    member = zipfile.ZipInfo("x.so")
    padding = page - zipfile.sizeFileHeader - len(member.filename) - 4
    member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
    with zipfile.ZipFile("app.zip", "w") as archive:
        archive.writestr(member, Path("x.so").read_bytes())
    record(cleanperf, "./loader", re.search(r"(\w+) T packed", support.run("nm", "x.so").stdout)[1])
    assert hottest(symbols(cleanperf)) == "packed"


def test_a_library_that_was_swapped_while_records_were_lost(cleanperf, background):
    for name in "old", "new":
        Path(f"{name}.c").write_text(f"void {name}(void) {{ {BURN} }}")
        support.run("cc", "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so")
    Path("swap.c").write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\n"
        "static void run(char *path, char *name) { void *library = dlopen(path, RTLD_NOW);\n"
        "puts(name); fflush(stdout); getchar();\n"
        "for (int i = 0; i < 6; i++) ((void (*)(void))dlsym(library, name))();\n"
        "dlclose(library); }\n"
        'int main(void) { run("./old.so", "old"); run("./new.so", "new"); }\n'
    )
    support.run("cc", "swap.c", "-o", "swap")
    pinned = "taskset", "-c", min(os.sched_getaffinity(0)), "./swap"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    recorder = background(support.BINARY, "record", "-e", "cpu-clock:u", "-m", 1, *pinned, **pipes)
    for name, action in (b"old\n", signal.SIGSTOP), (b"new\n", signal.SIGCONT):
        assert recorder.stdout.readline() == name
        recorder.send_signal(action)
        recorder.stdin.write(b"\n")
    assert recorder.wait() == 0
    assert cleanperf.report()["events"][0]["quality"]["lost"] > 0
    last = cleanperf("script", "-F", "ip,sym").stdout.split()[-100:]
    assert "old" not in last and "new" in last
