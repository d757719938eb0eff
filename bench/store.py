"""The agent's cost, and the size and speed of its stores.

The agent runs for a minute under each load; CLEANPERF_SOAK_SECONDS sets another length. An hour of
one host is a recording of real programs at 100 times the agent's rate, cut into 360 intervals.
"""
import os
import time

from bench.harness import Bench, Unavailable
from bench.processes import BUSY_MACHINE, cpu_seconds, megabytes, running
from workloads import clickhouse

_CHURN = "while :; do /bin/true; echo a | grep -qP 'a+b*'; done"  # grep generates code.
_HOSTS, _SERVICES = 1000, 10


def _agent_cost(bench: Bench, title: str, *commands: str) -> None:
    seconds = int(os.environ.get("CLEANPERF_SOAK_SECONDS", 60))
    with running(bench, f"exec {bench.cleanperf} agent --store live", *commands) as (agent, *_):
        time.sleep(25)  # It reads the programs' symbols once.
        before, sizes = cpu_seconds(agent), []
        for _ in range(seconds):
            time.sleep(1)
            sizes.append(megabytes(agent, "RssAnon"))
        share = (cpu_seconds(agent) - before) / seconds / len(os.sched_getaffinity(0))
        peak = megabytes(agent, "VmHWM")
    early, late = max(sizes[: seconds // 3]), max(sizes[-seconds // 3 :])
    bench.figure(f"{title}: the agent's share of the CPU time", 100 * share, "%", at_most=0.5)
    bench.figure(f"{title}: its peak memory", peak, " MB", at_most=150)
    bench.figure(
        f"{title}: its heap, last third to first",
        late / early,
        "x",
        detail=f"{late:.1f} MB",
        at_most=1.1,
    )


def _import(bench: Bench, place: str) -> None:
    bench.run(
        bench.cleanperf,
        "agent",
        "--store",
        place,
        "--import",
        "hour.data",
        "--flush",
        "0.1",
        "--spool=spool" if "//" in place else "-q",
    )


def _folder(bench: Bench, samples: int) -> None:
    for _ in range(24):
        _import(bench, "day")
    size = sum(path.stat().st_size for path in (bench.scratch / "day").iterdir())
    bench.figure("bytes for a sample in a folder", size / 24 / samples, " B", at_most=10)
    cost = bench.measure(bench.cleanperf, "export", "-i", "day", "--format", "svg")
    bench.figure(
        "a day of one host, to a flame graph",
        cost.wall,
        " s",
        detail=f"{24 * samples} samples",
        at_most=1,
    )


def _multiply(server: clickhouse.Server) -> None:
    """Gives the one host's intervals 10 s each, and copies them for every host of a fleet."""
    ask = server.query
    ask(
        "CREATE TABLE one.steps ENGINE = Memory AS SELECT batch, "
        "toDateTime(toUInt32(now()) - 4000 + 10 * rowNumberInAllBlocks()) AS moved "
        "FROM (SELECT batch FROM one.intervals ORDER BY middle_ns)"
    )
    middle = "toUInt64(toUInt32(moved)) * 1000000000"
    for first in range(0, _HOSTS, 20):
        copy = f"moved, intHash64(arrayJoin(range(20)) + {first} AS number), batch + number"
        ask(
            f"INSERT INTO fleet.samples SELECT {copy}, origin, cgroup, stack, samples, period "
            "FROM one.samples ANY LEFT JOIN one.steps USING batch"
        )
        ask(
            f"INSERT INTO fleet.intervals SELECT {copy}, id + number, version, toString(number), "
            f"[concat('service=', toString(number % {_SERVICES}))], "
            f"{middle}, {middle} - 5000000000, {middle} + 5000000000, "
            "10000000000, 0, 0, measures.kind, measures.subject, measures.name, measures.value, "
            "events.name, events.position, events.type, events.config, events.traits "
            "FROM one.intervals ANY LEFT JOIN one.steps USING batch"
        )


def _fleet(bench: Bench, samples: int) -> None:
    if not clickhouse.PROGRAM:
        raise Unavailable("needs clickhouse-server")
    with clickhouse.servers() as (server,):
        for database in "one", "fleet":
            _import(bench, f"{server.url}/{database}")
        _multiply(server)
        size = int(
            server.query(
                "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'fleet'"
            )
        )
        bench.figure("bytes for a sample in ClickHouse", size / _HOSTS / samples, " B", at_most=10)
        while int(server.query("SELECT count() FROM system.merges")):
            time.sleep(1)
        flags = "--since", "2h", "--label", "service=3", "--format", "svg"
        cost = bench.measure(bench.cleanperf, "export", "-i", f"{server.url}/fleet", *flags, runs=3)
        rows = int(server.query("SELECT count() FROM fleet.samples"))
        title = f"an hour of {_HOSTS} hosts, to a flame graph of {_HOSTS // _SERVICES}"
        bench.figure(title, cost.wall, " s", detail=f"{rows} rows", at_most=3)


def run(bench: Bench) -> None:
    bench.require("cc", root=True)
    with running(bench, *BUSY_MACHINE):
        flags = "-ag -e cpu-clock -F 4900 --all-cgroups -o hour.data sleep 36".split()
        done = bench.run(bench.cleanperf, "record", *flags)
    samples = int(done.stderr.split("wrote ")[1].split()[0])
    _folder(bench, samples)
    _fleet(bench, samples)
    _agent_cost(bench, "busy", *BUSY_MACHINE)
    _agent_cost(bench, "churn", _CHURN)
