"""Unwinding on arm64."""
import pytest

from stacks import CUT, SHAPES, assert_whole, parse_folded, through

NO_POINTERS = ("-O2", "-g", "-fomit-frame-pointer", "-fno-builtin", "-pthread")
POINTERS = ("-O2", "-fno-omit-frame-pointer", "-fno-builtin", "-pthread")


def stacks_of(guest, arguments):
    guest(f"cleanperf record -g -e cpu-clock:u -F 500 -- stack_shapes {arguments}")
    return parse_folded(guest("cleanperf export --format folded --no-inline").stdout)


@pytest.mark.parametrize("shape", ["recursion", "thread", "signalled", "callback"])
def test_shapes_without_frame_pointers(guest, shape):
    guest.install("stack_shapes", *NO_POINTERS)
    assert_whole(stacks_of(guest, shape), *SHAPES[shape])


def test_signed_return_addresses(guest):
    guest.install("stack_shapes", *POINTERS, "-mbranch-protection=standard")
    assert_whole(stacks_of(guest, "recursion"), *SHAPES["recursion"])


@pytest.mark.parametrize("shape", ["vdso", "plt"])
def test_code_without_tables(guest, shape):
    guest.install("stack_shapes", *NO_POINTERS)
    stacks = stacks_of(guest, f"{shape} 1 0.4")
    assert_whole(stacks, "_start", "main", shape)
    assert through(stacks, shape).total() > 0.9 * stacks.total()


def test_frame_pointers_continue_past_the_copy(guest):
    guest.install("stack_shapes", *POINTERS, "-DFRAME_SIZE=65536")
    assert_whole(stacks_of(guest, "recursion 5"), "_start", "main", *["descend"] * 5, "burn")


def test_perfs_own_stack_copies_are_unwound(guest):
    guest.install("stack_shapes", *NO_POINTERS)
    guest("perf record -N --call-graph dwarf -e cpu-clock:u -F 500 -- stack_shapes recursion")
    stacks = parse_folded(guest("cleanperf export --format folded --no-inline").stdout)
    assert_whole(stacks, *SHAPES["recursion"])


def test_cut_stacks_are_marked(guest):
    guest.install("stack_shapes", *NO_POINTERS, "-DFRAME_SIZE=65536")
    assert {stack[0] for stack in through(stacks_of(guest, "recursion 5"), "burn")} == {CUT}


def test_unwinding_in_the_kernel(guest):
    guest.install("deep_stack", *NO_POINTERS)
    record = "cleanperf record -g -e cpu-clock -F 200 --unwind kernel -- deep_stack 300 512 4"
    guest(record)
    folded = guest("cleanperf export --format folded --no-inline --context user").stdout
    assert 300 in {stack.count("descend") for stack in parse_folded(folded) if "main" in stack}
