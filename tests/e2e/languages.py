"""What the tests of Python and Java share."""
import json
import re
import subprocess

import pytest

from stacks import parse_folded


def each(installations):
    absent = pytest.param(None, marks=pytest.mark.skip(reason="this runtime is not installed"))
    found = [pytest.param(path, id=name) for name, path in installations.items()]
    return pytest.mark.parametrize("runtime", found or [absent])


def start_ready(background, *command):
    """Starts a program that prints a line once it runs its own code."""
    process = background(*command, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


def folded(tool, *flags):
    """Without what tells namesakes apart, such as overloads or each file's <module>."""
    text = tool("export", "-f", "--format", "folded", *flags).stdout
    return parse_folded(re.sub(r" \([^;]*\)(?=;| \d+$)", "", text, flags=re.MULTILINE))


def assert_shares(stacks, output, prefix="", points=2):
    """Each part's share of the samples is that of the CPU time that the program took for it."""
    truth = json.loads(output.splitlines()[-1])
    found = {
        part: sum(count for stack, count in stacks.items() if prefix + part in stack)
        for part in truth
    }
    for part, seconds in truth.items():
        expected = 100 * seconds / sum(truth.values())
        assert 100 * found[part] / sum(found.values()) == pytest.approx(expected, abs=points), part


def hot_line(source):
    lines = source.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "The hot line" in line)
