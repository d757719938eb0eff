"""How true the account of wall time is, what it costs, and how interrupts are named."""
import json
import re
import shutil
import statistics
import subprocess
from typing import Any

from bench.harness import Bench, Unavailable, Word
from workloads import UNDER_INTERRUPTS, postgres

_AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
_ROUNDS = 7
_FLOOD_ROUNDS = 21
_PGBENCH_PAIRS = 20  # One pair is uncertain by more than the target.
# Off-CPU time by user and kernel stack, as bpftrace's users ask for it.
_SAME_QUESTION = """
tracepoint:sched:sched_switch /comm == "waits"/ {
    @since[tid] = nsecs; @stack[tid] = ustack; @kernel[tid] = kstack;
}
tracepoint:sched:sched_switch /@since[(uint64)args->next_pid]/ {
    $t = (uint64)args->next_pid;
    @waited[@stack[$t], @kernel[$t]] = sum(nsecs - @since[$t]); delete(@since[$t]);
}
BEGIN { printf("ready\\n"); }
"""


def _phases(bench: Bench, who: str, wrapper: list[str], each: float, total: float) -> None:
    bench.scratch.chmod(0o777)
    (bench.scratch / "perf.data").unlink(missing_ok=True)
    for program in bench.cleanperf, bench.program("waits"):
        shutil.copy(program, bench.scratch)
    recorder = [*wrapper, f"./{bench.cleanperf.name}", "record", "--off-cpu"]
    truth = json.loads(bench.run(*recorder, "./waits", 2).stdout)
    rows = bench.event("--wall", "--irq-in-task", "--sort", "symbol")["rows"]
    ours = {row["symbol"]: row["children_period"] / 1e9 for row in rows}
    errors = {name: 100 * abs(float(ours.get(name, 0) / truth[name]) - 1) for name in truth}
    worst = max(errors, key=lambda name: errors[name])
    bench.figure(f"Six phases, {who}: worst error", errors[worst], "%", detail=worst, at_most=each)
    error = 100 * abs(ours["main"] / sum(truth.values()) - 1)
    bench.figure(f"Six phases, {who}: error of the total", error, "%", at_most=total)


def _paced(bench: Bench) -> None:
    def error(tool: Word, microseconds: int, *flags: str) -> float:
        command = bench.program("waits"), "paced", microseconds
        truth = float(bench.run(tool, "record", "-o", "perf.data", *flags, *command).stdout)
        rows = bench.event("--irq-in-task", "--children", "--sort", "symbol")["rows"]
        found = sum(row["children_period"] for row in rows if row["symbol"] == "work_briefly")
        return 100 * abs(float(found) / 1e9 / truth - 1)

    lengths = range(30, 151, 20)
    ours = max(error(bench.cleanperf, length, "--off-cpu") for length in lengths)
    perfs = max(error("perf", length, "-a", "--call-graph", "dwarf") for length in lengths)
    bench.figure("Work between short sleeps: worst error", ours, "%", detail=f"perf -a {perfs:.0f}")


def _switch_cost(bench: Bench) -> None:
    def nanoseconds(*wrapper: Word) -> float:
        return float(bench.run(*wrapper, bench.program("waits"), "ping-pong", 200000).stdout)

    def under_bpftrace() -> float:
        words = [
            "unshare",
            "-m",
            "sh",
            "-c",
            'mount -t tracefs none /sys/kernel/tracing 2>&-; exec "$@"',
        ]
        words += ["sh", "bpftrace", "-q", "-B", "none", "-e", _SAME_QUESTION]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as tracer:
            try:
                if not tracer.stdout or "ready" not in tracer.stdout.readline():
                    raise Unavailable("bpftrace does not run on this kernel")
                return nanoseconds()
            finally:
                tracer.kill()

    bench.require("bpftrace")
    ours = (bench.cleanperf, "record", "--off-cpu")
    own_timers = (*ours, "-e", "task-clock")
    rounds = [
        (nanoseconds(), nanoseconds(*ours), nanoseconds(*own_timers), under_bpftrace())
        for _ in range(_ROUNDS)
    ]
    plain, timed, by_threads, traced = (statistics.median(column) for column in zip(*rounds))
    for title, cost in ("the CPU's samples", timed), ("the threads' own timers", by_threads):
        bench.figure(
            f"Added to a context switch, with {title}",
            (cost - plain) / (traced - plain),
            "x bpftrace's",
            detail=f"{cost - plain:.0f} ns; {traced - plain:.0f}; on {plain:.0f}",
            at_most=0.333,
        )


def _pgbench(bench: Bench) -> None:
    if not postgres.PROGRAMS:
        raise Unavailable("needs PostgreSQL")
    with postgres.server() as server:

        def rate(flag: str) -> float:
            recorder: list[Word] = [bench.cleanperf, "record", flag, "-p", server.pid]
            load = [*server.pgbench, "-c", "8", "-T", "3"]
            output = bench.run(*([*recorder, "--descendants", "--"] if flag else []), *load).stdout
            return float(re.findall(r"tps = ([\d.]+)", output)[0])

        orders = [("-g", "--off-cpu")[:: 1 if turn % 2 else -1] for turn in range(_PGBENCH_PAIRS)]
        pairs = [{flag: rate(flag) for flag in (*order, "")} for order in orders]
    to_stacks = statistics.median(100 * (1 - pair["-g"] / pair[""]) for pair in pairs)
    losses = [100 * (1 - pair["--off-cpu"] / pair["-g"]) for pair in pairs]
    bench.figure(
        "pgbench's throughput lost to --off-cpu, beside -g",
        statistics.median(losses),
        "%",
        detail=f"pairs from {min(losses):.1f} to {max(losses):.1f}; -g loses {to_stacks:.0f}",
        at_most=3,
    )


def _flood(bench: Bench) -> None:
    def record(*wrapper: Word) -> list[dict[str, Any]]:
        bench.run(
            *wrapper, bench.cleanperf, "record", "-e", "cpu-clock", bench.program("spin"), 400
        )
        return list(bench.event("--sort", "context,irq")["rows"])

    def own(rows: list[dict[str, Any]]) -> float:
        return float(sum(row["period"] for row in rows if row["irq"] == "-")) / 1e6

    rounds = [(record("taskset", "-c", 1), record(UNDER_INTERRUPTS)) for _ in range(_FLOOD_ROUNDS)]
    hits = [row for _, rows in rounds for row in rows if row["irq"] != "-"]

    def share(irq: str) -> float:
        named = sum(row["period"] for row in hits if row["irq"] == irq)
        return float(100 * named / sum(row["period"] for row in hits))

    bench.figure(
        "Under the flood: interrupt time without a name",
        share("unknown"),
        "%",
        detail=f"the accounting's own, named tracing: {share('tracing'):.1f}",
        at_most=2,
    )
    quiet, flooded = (statistics.median(map(own, column)) for column in zip(*rounds))
    bench.figure(
        "Under the flood: the loop's own time, off quiet",
        100 * abs(flooded / quiet - 1),
        "%",
        detail=f"{flooded:.0f} ms; quiet {quiet:.0f}",
        at_most=5,
    )


def run(bench: Bench) -> None:
    bench.require("perf", root=True)
    _phases(bench, "as root", [], 5, 2)
    _phases(bench, "as a user", _AS_NOBODY, 10, 10)
    _paced(bench)
    _flood(bench)
    _pgbench(bench)
    _switch_cost(bench)
