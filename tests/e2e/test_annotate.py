"""annotate, on made-up samples at known instructions and on a real recording."""
import os
import re
import shutil
from pathlib import Path

import pytest

import perfdata
import support
from assembled import ARCHITECTURES, Assembled, function, needs_assembler

pytestmark = needs_assembler

BODIES = {
    "x86_64": """mov total(%rip), %eax
        top: add $3, %eax
        calling: call helper
        jumping: jne top
        ret""",
    "aarch64": """mov w0, 0
        top: add w0, w0, 3
        calling: bl helper
        jumping: b.ne top
        ret""",
}
DATA = ".data\n.type total, %object\ntotal: .long 0\n.size total, 4\n"


def record(arch="x86_64", more=lambda event, at: []):
    """Three samples and one of five times their period in `looping`, and two in `helper`."""
    functions = function("_start", "nop") + function("looping", BODIES[arch])
    made = Assembled(arch, functions + function("helper", "ret") + DATA)
    event, at = perfdata.Event(), made.at
    samples = [event.sample(at["top"])] * 3 + [event.sample(at["jumping"], period=5000)]
    made.write_recording(event, samples + [event.sample(at["helper"])] * 2 + more(event, at))
    return made


def rows(text):
    """By address: the first column, and the instruction."""
    found = re.findall(r"^ *([\d.]+~?) ?: +([0-9a-f]+): *(.*)$", text, re.M)
    return {int(address, 16): (value, " ".join(code.split())) for value, address, code in found}


@pytest.fixture
def annotate(cleanperf):
    return lambda *flags: cleanperf("annotate", *flags).stdout


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_shares_targets_and_source(annotate, arch):
    at = record(arch).at
    text = annotate("looping")
    lines = rows(text)
    assert [value for value, _ in lines.values()] == ["0.00", "37.50", "0.00", "62.50", "0.00"]
    assert lines[at["top"]][1] in ("addl $3, %eax", "add w0, w0, #3")
    assert lines[at["calling"]][1].endswith(" <helper>")
    distance = at["top"] - at["looping"]
    assert lines[at["jumping"]][1].endswith(f" <+{distance:#x}> ↑")
    assert re.search(rf": \+{distance:#x}:\n +: +made.s:\d+  top: add .*\n +37.50 ", text)
    assert "looping in made: 4 samples of cycles, 80.00% of all" in text
    assert "IPs: all inexact" in text and "# Quality:" in text


def test_every_function_heaviest_first(annotate):
    record(more=lambda event, at: [event.sample(0x1234, period=10)])
    text = annotate()
    assert re.findall(r"Percent \| (\w+)", text) == ["looping", "helper"]
    assert re.search(r"Not shown: 1 sample .* no known function", text)
    text = annotate("--percent-limit", 50)
    assert re.findall(r"Percent \| (\w+)", text) == ["looping"]
    assert re.search(r"Not shown: 2 samples .* --percent-limit", text)


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--percent-type", "local-hits"], "75.00"),
        (["--percent-type", "global-hits"], "50.00"),
        (["--percent-type", "global-period"], "30.00"),
        (["-n"], "3"),
        (["--show-total-period"], "3000"),
    ],
)
def test_first_column(annotate, flags, expected):
    top = record().at["top"]
    assert rows(annotate("--stdio", "-s", "looping", *flags))[top][0] == expected


def test_code_flags(annotate):
    at = record().at
    assert rows(annotate())[at["looping"]][1].endswith(f"# {at['total']:x} <total>")
    assert rows(annotate("-M", "intel", "--asm-raw"))[at["top"]][1] == "83 c0 03 add eax, 3"
    assert "made.s" not in annotate("--no-source")
    assert f"{Path.cwd()}/made.s:" in annotate("-P")
    assert re.search(r"62.50 : made.s:\d+\n +37.50 : made.s:\d+\n---", annotate("-l"))
    assert "\033[31m" in annotate("--stdio-color") and "\033" not in annotate()


def test_exactness_is_marked_and_filters(annotate):
    exact = perfdata.USER | perfdata.EXACT
    at = record(more=lambda event, at: [event.sample(at["calling"], exact)] * 2).at
    text = annotate("looping")
    assert "IPs: 2 exact, 0 repaired, 4 inexact" in text
    assert (rows(text)[at["top"]][0], rows(text)[at["calling"]][0]) == ("30.00~", "20.00")
    text = annotate("looping", "--precision", "exact")
    assert "IPs: all exact" in text and rows(text)[at["calling"]][0] == "100.00"


def test_a_sample_within_an_instruction_is_kept(annotate):
    at = record(more=lambda event, at: [event.sample(at["top"] + 1)] * 2).at
    text = annotate("-n", "looping")
    assert rows(text)[at["top"]][0] == "5" and "2 samples lie within an instruction" in text


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_source_as_editors_save_it(annotate, ending):
    record()
    before, source = annotate(), Path("made.s")
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", ending.encode()))
    os.utime(source, (0, 0))
    assert annotate() == before


def test_source_that_changed_moved_or_misbehaves(annotate):
    record()
    source = Path("made.s")
    source.write_text(source.read_text().replace("top: add", "\033[2J add"))
    os.utime(source, (2**32, 2**32))
    text = annotate()
    assert "newer than the recording" in text and "?[2J add" in text

    Path("moved").mkdir()
    shutil.move(source, "moved")
    os.mkfifo(source)
    assert "No source text" in annotate() and "made.s:" in annotate("-q")
    strip = len(Path.cwd().parts) - 1
    assert "jumping: jne" in annotate("--prefix", "moved", "--prefix-strip", strip)


def test_a_name_stands_for_its_clones(annotate):
    names = ("work.isra.0", "work.cold", "worker")
    made = Assembled("x86_64", "".join(function(name, "ret") for name in ("_start", *names)))
    event = perfdata.Event()
    made.write_recording(event, [event.sample(made.at[name]) for name in names])
    assert set(re.findall(r"Percent \| (\S+)", annotate("work"))) == {"work.isra.0", "work.cold"}


def test_errors_name_their_remedy(cleanperf, annotate):
    record()
    assert "did you mean 'looping'" in cleanperf("annotate", "loopng", status=1).stderr
    assert "one function" in cleanperf("annotate", "looping", "helper", status=2).stderr
    assert "--objdump" in cleanperf("annotate", "--objdump", "x", status=2).stderr
    text = annotate("--comms", "nobody")
    assert "Percent" not in text and "filter" in text


@support.needs("objdump")
def test_a_real_recording(cleanperf, annotate, program):
    shutil.copy(program("spin"), "spin")
    cleanperf("record", "-e", "cpu-clock:u", "--", "./spin", 50)
    top = cleanperf.report("--sort", "symbol", "--dsos", "spin")["events"][0]["rows"][0]
    lines = rows(annotate("-n", top["symbol"]))
    assert sum(int(value) for value, _ in lines.values()) == top["samples"]
    listed = support.run("objdump", f"--disassemble={top['symbol']}", "-w", "spin").stdout
    assert list(lines) == [int(at, 16) for at in re.findall(r"^ +([0-9a-f]+):", listed, re.M)]

    # The stored names still give lines, and no other file's code is shown.
    shutil.copy(program("wordcount"), "spin")
    text = annotate("-n", top["symbol"])
    assert "Only the sampled addresses" in text and "spin.c:" in text
    start = min(lines)
    assert rows(text) == {
        at: (value, f"{top['symbol']}+{at - start:#x}")
        for at, (value, _) in lines.items()
        if value != "0"
    }
    assert "Samples |" not in annotate("-n", "--skip-missing", top["symbol"])
