"""Interrupts and idle stand apart from the task that they hit."""
import collections

import pytest

import support
from synthetic import Recording, counts

pytestmark = pytest.mark.alone

RECEIVE = "asm_common_interrupt;irq_exit_rcu;handle_softirqs;net_rx_action;udp_rcv"


@pytest.fixture
def mixed():
    recording = Recording()
    recording.sample("syscall;work", 8)
    recording.sample(f"syscall;work;{RECEIVE}", 4)
    recording.sample("do_idle;halt", 2, pid=0)
    recording.sample(f"do_idle;halt;{RECEIVE}", 1, pid=0)
    return recording.write()


def test_an_interrupt_adds_nothing_to_its_victim(cleanperf, mixed):
    report = cleanperf.report(*mixed, "--sort", "comm,pid,symbol")
    assert counts(report, "comm", "pid", "symbol", field="children_samples") == {
        "app 100 syscall": 8,
        "app 100 work": 8,
        "[softirq:NET_RX] -1 handle_softirqs": 5,
        "[softirq:NET_RX] -1 net_rx_action": 5,
        "[softirq:NET_RX] -1 udp_rcv": 5,
        "swapper 0 do_idle": 2,
        "swapper 0 halt": 2,
    }
    assert "Contexts: kernel 53.3%, softirq 33.3%, idle 13.3%" in cleanperf("report", *mixed).stdout


@pytest.mark.parametrize(
    "flags, expected",
    [
        (
            ["--irq-in-task"],
            {"app kernel": 8, "app softirq": 4, "swapper idle": 2, "swapper softirq": 1},
        ),
        (["--no-irq"], {"app kernel": 8, "swapper idle": 2}),
        (["--context", "IRQ"], {"[softirq:NET_RX] softirq": 5}),
        (["--exclude-idle"], {"app kernel": 8, "[softirq:NET_RX] softirq": 4}),
        (["--comms", "app"], {"app kernel": 8}),
        (["--pid", "100"], {"app kernel": 8}),
        (["--comms", "[softirq:NET_RX]"], {"[softirq:NET_RX] softirq": 5}),
    ],
)
def test_filters(cleanperf, mixed, flags, expected):
    report = cleanperf.report(*mixed, "--sort", "comm,context", *flags)
    assert counts(report, "comm", "context") == expected


def test_without_names_the_context_is_unknown(cleanperf, mixed):
    report = cleanperf.report("--sort", "context")
    assert counts(report, "context") == {"unknown": 15}
    assert any("unknown context" in text and "--kallsyms" in text for text in report["findings"])


def chains_by_perf(perf):
    """Each sample's functions, as perf reads them."""
    blocks = perf("script", "-F", "ip,sym", "--no-inline").stdout.strip().split("\n\n")
    return [{line.split()[-1] for line in block.strip().splitlines()} for block in blocks]


@support.needs_root
@pytest.mark.parametrize("recorder", ["cleanperf", "perf"])
def test_a_loop_under_a_flood(request, cleanperf, perf, program, under_interrupts, recorder):
    tool = request.getfixturevalue(recorder).under(under_interrupts)
    tool("record", "-e", "cpu-clock", "-g", "-o", "perf.data", "--", program("spin"), 600)
    chains = chains_by_perf(perf)
    softirq = sum(bool(chain & {"handle_softirqs", "__do_softirq"}) for chain in chains)
    if softirq < 50:
        pytest.skip("the flood got too little CPU time")

    event = cleanperf.report("--sort", "context,irq", "--no-children")["events"][0]
    ours = support.share(event, context="softirq") + support.share(event, context="tasklet")
    # What falls due in a hard interrupt is sampled in the dispatcher, and goes back to it.
    hard = support.share(event, context="hardirq")
    assert ours + hard == pytest.approx(softirq / len(chains), abs=0.03)
    handlers = sum("net_rx_action" in chain for chain in chains)
    assert support.share(event, irq="NET_RX") == pytest.approx(handlers / len(chains), abs=0.02)
    assert support.share(event, irq="unknown") < 0.1 * (ours + hard)
    # The rest is the loop's own start and end, and on a busy machine its trips to the scheduler.
    assert support.share(cleanperf.report("--no-irq")["events"][0], symbol="churn") > 0.95
    for stack in cleanperf("export", "--format", "folded").stdout.splitlines():
        assert not ("churn" in stack and "net_rx_action" in stack), stack
    doubt = "an estimate" if event["quality"]["overtaken"] else "cannot fire while interrupts"
    assert doubt in cleanperf("report").stdout


@support.needs_root
@pytest.mark.parametrize("stacks", [[], ["-g"], ["-g", "--unwind", "user"]], ids=" ".join)
def test_samples_that_a_flood_overtook_go_back(cleanperf, perf, program, under_interrupts, stacks):
    support.require_bpf()

    def record(*flags):
        flags = "-e", "cpu-clock", *stacks, *flags
        cleanperf.under(under_interrupts)("record", *flags, "--", program("spin"), 600)
        event = cleanperf.report("--no-children", "--sort", "symbol")["events"][0]
        leaves = collections.Counter(perf("script", "-G", "-F", "ip,sym").stdout.split())
        assert support.share(event, symbol="churn") * event["samples"] == pytest.approx(
            leaves["churn"]
        )
        return event["quality"], (leaves["handle_softirqs"] + leaves["__do_softirq"])

    quality, late = record("--skid", "keep")
    assert quality["overtaken"] == 0
    if late < 0.4 * quality["recorded"]:
        pytest.skip("the flood overtakes few samples here")
    quality, _ = record()
    assert quality["overtaken"] > 0
    for stack in cleanperf("export", "--format", "folded").stdout.splitlines():
        assert not stacks or ";churn " not in stack or ";main;churn " in stack


@support.needs_root
@support.needs_two_cpus
def test_excluding_idle_keeps_exactly_the_other_tasks(cleanperf, perf, program):
    workload = f"taskset -c 1 {program('spin')} 20; sleep 0.3"
    cleanperf("record", "-e", "cpu-clock", "-C", 1, "--", "sh", "-c", workload)
    pids = collections.Counter(perf("script", "-F", "pid", "-G").stdout.split())
    event = cleanperf.report("--exclude-idle")["events"][0]
    assert event["samples"] == pids.total() - pids["0"] > 0
    assert event["quality"]["removed_idle"] == pids["0"]
