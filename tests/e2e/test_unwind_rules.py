"""Each way of finding a caller, at exact instructions, on made-up registers and stacks."""
import pytest

import perfdata
from assembled import Assembled, function, needs_assembler
from stacks import CUT, parse_folded

pytestmark = needs_assembler

SP = 0x7F0000
JIT = 0x900000
# The bits of a sample's register mask.
BITS = {
    "x86_64": {"bx": 1, "fp": 6, "sp": 7, "pc": 8},
    "aarch64": {"fp": 29, "lr": 30, "sp": 31, "pc": 32},
}


def described(name, body):
    return function(name, f".cfi_startproc\n{body}\n.cfi_endproc")


X86 = "".join(
    [
        described("_start", ".cfi_undefined rip\ncall *%rax\nin_start: hlt"),
        described("outer", "call *%rax\nin_outer: ret"),
        described(
            "framed",
            """push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
            mov %rsp, %rbp; .cfi_def_cfa_register rbp
            call *%rax
            in_framed: pop %rbp; .cfi_def_cfa rsp, 8
            popped: ret""",
        ),
        described("by_rbx", ".cfi_def_cfa rbx, 8\ncall saves_rbx\nin_by_rbx: ret"),
        described("saves_rbx", ".cfi_def_cfa_offset 16; .cfi_offset rbx, -16\nret"),
        described("returns_by_rbx", ".cfi_def_cfa_offset 0; .cfi_register rip, rbx\nnop"),
        # The CFA is rsp + (rbx ? 2 * 8 : 8).
        described(
            "computed",
            ".cfi_escape 0x0f,13,0x38,0x73,0,0x30,0x29,0x28,2,0,0x32,0x1e,0x77,0,0x22\nnop",
        ),
        described("endless", ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff\nnop"),
        described("stuck", ".cfi_def_cfa_offset 0; .cfi_offset rip, 0\nnop\nin_stuck: nop"),
        function("padding", ".skip 128"),
        function("bare", "push %rbp\npushed: mov %rsp, %rbp\nbody: nop\nleave\nleaving: ret"),
        function(
            "stub", "jmp *0(%rip)\nlazy: .byte 0x68, 1, 0, 0, 0\nindexed: .byte 0xe9, 0,0,0,0"
        ),
        function(
            "assembly",
            """push %rbx; sub $32, %rsp; mov %rbp, 8(%rsp)
            looping: dec %rbp; jz 1f; jmp looping
            1: call bare
            in_assembly: mov 8(%rsp), %rbp; add $32, %rsp; pop %rbx; ret""",
        ),
        function("dying", "push %rax\ncall *%rax\nin_dying:"),
        function("next", "ret"),
        function("restorer", "mov $15, %rax\nsyscall"),
    ]
)

ARM64 = "".join(
    [
        described("_start", ".cfi_undefined x30\nblr x0\nin_start: brk 0"),
        described(
            "framed",
            """stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32
            .cfi_offset x29, -32; .cfi_offset x30, -24
            mov x29, sp
            blr x0
            in_framed: nop""",
        ),
        described("leaf", "nop"),
        function("padding", ".skip 128"),
        function("bare", "stp x29, x30, [sp, -48]!\npushed: mov x29, sp\nbody: nop\nleaving: ret"),
        function("stub", "adrp x16, stub\nloading: ldr x17, [x16]\nadd x16, x16, 0\nbr x17"),
        function("restorer", "mov x8, 139\nsvc 0"),
    ]
)


def slot(index):
    return SP + 8 * index


def x86_signal_frame(**registers):
    places = {"fp": 15, "sp": 20, "pc": 21}
    return [next((v for k, v in registers.items() if places[k] == i), 0) for i in range(22)]


SIGNED = 0x3A << 48
ROOTED = [0, "in_outer", "in_start"]  # The frame of `framed`, and all above it.
FRAMED = ("_start", "outer", "framed")
ARM_ROOTED = [0, "in_start", 0, 0]

# Registers, the stack from sp on, and the frames to find. Strings stand for their labels.
X86_CASES = {
    "entry": ({"pc": "bare", "fp": slot(1)}, ["in_framed", *ROOTED], (*FRAMED, "bare")),
    "pushed": ({"pc": "pushed", "fp": slot(2)}, [slot(2), "in_framed", *ROOTED], (*FRAMED, "bare")),
    "body": ({"pc": "body", "fp": slot(1)}, [7, slot(3), "in_framed", *ROOTED], (*FRAMED, "bare")),
    "ret": ({"pc": "leaving", "fp": slot(1)}, ["in_framed", *ROOTED], (*FRAMED, "bare")),
    "stub": ({"pc": "stub", "fp": slot(1)}, ["in_framed", *ROOTED], (*FRAMED, "stub")),
    "lazy stub": ({"pc": "indexed", "fp": slot(2)}, [1, "in_framed", *ROOTED], (*FRAMED, "stub")),
    "popped": ({"pc": "popped", "fp": slot(1)}, ["in_framed", *ROOTED], (*FRAMED, "framed")),
    "CFA in a saved register": (
        {"pc": "saves_rbx", "bx": 5},
        [slot(3), "in_by_rbx", 9, "in_start"],
        ("_start", "by_rbx", "saves_rbx"),
    ),
    "return address in a register": (
        {"pc": "returns_by_rbx", "bx": "in_outer"},
        ["in_start"],
        ("_start", "outer", "returns_by_rbx"),
    ),
    "branch taken": ({"pc": "computed", "bx": 0}, ["in_start", 0], ("_start", "computed")),
    "branch not taken": ({"pc": "computed", "bx": 1}, [0, "in_start"], ("_start", "computed")),
    "signal": (
        {"pc": "outer"},
        ["restorer", *x86_signal_frame(pc="bare", sp=slot(23), fp=slot(24)), "in_framed", *ROOTED],
        (*FRAMED, "bare", "restorer", "outer"),
    ),
    "no tables and no record": (
        {"pc": "looping", "fp": 99},
        ["in_outer", slot(6), 0, 0, 0, "in_framed", *ROOTED],
        (*FRAMED, "assembly"),
    ),
    "the same, before its prologue": (
        {"pc": "assembly", "fp": slot(1)},
        ["in_framed", *ROOTED],
        (*FRAMED, "assembly"),
    ),
    "a call that never returns": (
        {"pc": "next"},
        ["in_dying", "in_start", 0],
        ("_start", "dying", "next"),
    ),
    "a call that leads elsewhere": (
        {"pc": "outer"},
        ["in_by_rbx", "in_start"],
        ("_start", "outer"),
    ),
    "null return address": ({"pc": "outer"}, [0], (CUT, "outer")),
    "endless expression": ({"pc": "endless"}, ["in_start"], (CUT, "endless")),
    "no progress": ({"pc": "stuck"}, ["in_stuck"], (CUT, "stuck")),
    "record that is its own caller": (
        {"pc": "body", "fp": slot(1)},
        [7, slot(1), "leaving"],
        (CUT, "bare"),
    ),
    "return into nothing": ({"pc": "outer"}, [0x1234], (CUT, "outer")),
    "empty copy": ({"pc": "outer"}, [], (CUT, "outer")),
    "null frame pointer by chance": ({"pc": "body", "fp": 0}, ["in_start"], (CUT, "bare")),
}

ARM_FRAMED = ("_start", "framed")
ARM64_CASES = {
    "leaf": ({"pc": "leaf", "lr": "in_framed"}, ARM_ROOTED, (*ARM_FRAMED, "leaf")),
    "entry": ({"pc": "bare", "lr": "in_framed"}, ARM_ROOTED, (*ARM_FRAMED, "bare")),
    "ret": ({"pc": "leaving", "lr": "in_framed"}, ARM_ROOTED, (*ARM_FRAMED, "bare")),
    "stub": ({"pc": "loading", "lr": "in_framed"}, ARM_ROOTED, (*ARM_FRAMED, "stub")),
    "pushed": (
        {"pc": "pushed", "fp": slot(6), "lr": "in_framed"},
        [slot(6), "in_framed", 0, 0, 0, 0, *ARM_ROOTED],
        (*ARM_FRAMED, "bare"),
    ),
    "sp found again": (
        {"pc": "body", "fp": SP, "lr": "leaving"},
        [slot(6), "in_framed", 0, 0, 0, 0, *ARM_ROOTED],
        (*ARM_FRAMED, "bare"),
    ),
    "signed": ({"pc": "leaf", "lr": ("in_framed", SIGNED)}, ARM_ROOTED, (*ARM_FRAMED, "leaf")),
    "signal": (
        {"pc": "leaf", "lr": "restorer"},
        [0] * (39 + 30) + ["in_framed", slot(72), "bare", *ARM_ROOTED],
        (*ARM_FRAMED, "bare", "restorer", "leaf"),
    ),
}


def unwound(cleanperf, made, registers, stack, chain=()):
    def value(word):
        if isinstance(word, tuple):
            return sum(map(value, word))
        return made.at[word] if isinstance(word, str) else word

    bits = BITS[made.arch]
    mask = sum(1 << bit for bit in bits.values())
    event = perfdata.Event(extra=("chain", "user_regs", "stack"), registers=mask)
    sample = event.sample(
        value(registers["pc"]),
        chain=[perfdata.CHAIN_USER, *map(value, chain)] if chain else [],
        user_regs=[value({"sp": SP, **registers}.get(name, 1)) for name in bits],
        stack=(perfdata.words(*map(value, stack)), 8 * len(stack)),
    )
    made.write_recording(event, [event.mmap("//anon", JIT, 0x1000), sample])
    (found,) = parse_folded(cleanperf("export", "--format", "folded", "--no-inline").stdout)
    return found


@pytest.mark.parametrize(
    "arch, source, cases", [("x86_64", X86, X86_CASES), ("aarch64", ARM64, ARM64_CASES)], ids=BITS
)
def test_every_kind_of_frame(cleanperf, arch, source, cases):
    made = Assembled(arch, source)
    found = {name: unwound(cleanperf, made, *case[:2]) for name, case in cases.items()}
    assert found == {name: case[2] for name, case in cases.items()}


def test_arm64_code_without_a_frame_returns_by_its_link_register(cleanperf):
    registers = {"pc": JIT + 4, "lr": "in_framed", "fp": SP}
    assert unwound(cleanperf, Assembled("aarch64", ARM64), registers, ARM_ROOTED)[:-1] == ARM_FRAMED


@pytest.mark.parametrize(
    "rule, root",
    [
        (".cfi_undefined 1023", "_start"),
        (".cfi_undefined 100000000", CUT),
        (".rept 300; .cfi_remember_state; .endr", CUT),
    ],
)
def test_a_table_that_would_exhaust_memory_is_set_aside(cleanperf, rule, root):
    made = Assembled("x86_64", X86 + described("greedy", f"{rule}\nnop"))
    assert unwound(cleanperf, made, {"pc": "greedy"}, ["in_outer", "in_start"])[0] == root


def test_joining_the_kernels_walk(cleanperf):
    made = Assembled("x86_64", X86)
    start, stack = {"pc": "body", "fp": slot(1)}, [7, slot(500), "in_framed"]
    kernels = ["body", "in_framed", "in_framed", "in_start"]
    assert unwound(cleanperf, made, start, stack, kernels) == ("_start", "framed", "framed", "bare")

    # `outer` keeps no frame record, so what follows it is not its caller.
    kernels = ["body", "in_framed", "in_outer", "in_start"]
    gapped = CUT, "_start", CUT, "outer", "framed", "bare"
    assert unwound(cleanperf, made, start, stack, kernels) == gapped

    # The kernel started from a register that held no frame pointer.
    start, stack = {"pc": "looping", "fp": 99}, [0, slot(500), 0, 0, 0, "in_framed"]
    kernels = ["looping", "in_start"]
    gapped = CUT, "_start", CUT, "framed", "assembly"
    assert unwound(cleanperf, made, start, stack, kernels) == gapped


def test_joining_a_walk_whose_first_record_lies_below_the_copy(cleanperf):
    saves_fp = described("saves_fp", ".cfi_def_cfa_offset 16; .cfi_offset rbp, -16\nnop")
    made = Assembled("x86_64", X86 + saves_fp)
    start, stack = {"pc": "saves_fp", "fp": slot(-2)}, [
        slot(2),
        "in_framed",
        slot(500),
        "in_framed",
    ]
    kernels = ["saves_fp", "in_outer", "in_framed", "in_framed", "in_framed", "in_start"]
    whole = "_start", "framed", "framed", "framed", "saves_fp"
    assert unwound(cleanperf, made, start, stack, kernels) == whole
