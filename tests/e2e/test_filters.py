"""A filter picks rows and leaves their figures alone. The truth is counted from the stacks."""
import random
import re
from collections import Counter
from pathlib import Path

import pytest

import perfdata
import support
import synthetic

FUNCTIONS = [f"f{i}" for i in range(8)]
COMMS = {100: "app", 101: "worker", 102: "helper"}
KEYS = ["symbol", "comm,symbol", "dso,symbol", "symbol,cpu", "comm,dso,symbol"]


def random_samples(rng):
    return [
        {
            "stack": rng.choices(FUNCTIONS, k=rng.randint(1, 6)),
            "pid": rng.choice(list(COMMS)),
            "cpu": rng.randrange(2),
            "period": rng.randint(1, 50) * 100,
        }
        for _ in range(150)
    ]


def write(samples):
    recording = synthetic.Recording()
    recording.records += [recording.event.comm(name.encode(), pid) for pid, name in COMMS.items()]
    for sample in samples:
        fields = {name: sample[name] for name in ("pid", "cpu", "period")}
        recording.sample(";".join(sample["stack"]), **fields)
    return recording.write()


def true_rows(samples, keys):
    """The periods of Self and of Children, by the values of the keys."""
    alone, with_children = Counter(), Counter()
    for sample in samples:
        values = {"comm": COMMS[sample["pid"]], "dso": "[kernel.kallsyms]", "cpu": sample["cpu"]}
        rows = [tuple({**values, "symbol": f}[key] for key in keys) for f in sample["stack"]]
        alone[rows[-1]] += sample["period"]
        with_children.update(dict.fromkeys(rows, sample["period"]))
    return {row: (alone[row], period) for row, period in with_children.items()}


@pytest.mark.parametrize("seed", range(25))
def test_filters_leave_figures_alone(cleanperf, seed):
    rng = random.Random(seed)
    samples, keys = random_samples(rng), rng.choice(KEYS).split(",")
    flags = [*write(samples), "--sort", ",".join(keys)]
    if rng.random() < 0.4:  # Shares are of the samples that these two keep.
        flag, field = rng.choice([("--tid", "pid"), ("-C", "cpu")])
        flags += [flag, samples[0][field]]
        samples = [sample for sample in samples if sample[field] == samples[0][field]]
    total = sum(sample["period"] for sample in samples)
    if rng.random() < 0.4:
        flags += ["-c", COMMS[samples[0]["pid"]]]
        samples = [sample for sample in samples if sample["pid"] == samples[0]["pid"]]
    names = rng.sample(FUNCTIONS, rng.randint(1, 3))
    chosen, names = rng.choice(
        [
            (["-S", ",".join(names)], names),
            (["--symbol-filter", names[0]], names[:1]),
            (["-d", "[kernel.kallsyms]"], FUNCTIONS),
        ]
    )
    flags += chosen
    rows = true_rows(samples, keys)
    truth = {row: rows[row] for row in rows if row[keys.index("symbol")] in names}

    assert truth == {
        tuple(row[key] for key in keys): (row["period"], row["children_period"])
        for row in cleanperf.report(*flags)["events"][0]["rows"]
    }
    shares = sorted((100 * both / total, 100 * own / total) for own, both in truth.values())
    for layout in ["-t", ";"], ["-g", "none"], ["-g", "graph,0"]:
        text = cleanperf("report", "--stdio", "--percent-limit", 0, *flags, *layout).stdout
        found = re.findall(r"^ *([\d.]+)%?[ ;]+([\d.]+)%?[ ;]+\S", text, re.MULTILINE)
        printed = sorted((float(both), float(own)) for both, own in found)
        assert sum(printed, ()) == pytest.approx(sum(shares, ()), abs=0.0051), layout


def test_a_binarys_rows_keep_the_time_that_they_spend_in_others(cleanperf, program):
    cleanperf("record", "-g", program("stack_shapes", "-O2", "-fno-builtin"), "vdso")
    (event,) = cleanperf.report("--no-irq", "--sort", "dso,symbol")["events"]
    main = next(row for row in event["rows"] if row["symbol"] == "main")
    rows = cleanperf.report("--no-irq", "--sort", "dso,symbol", "-d", main["dso"])["events"][0]
    assert main in rows["rows"] and main["children_period"] > 0.9 * event["period"]


def test_a_threads_shares_are_of_its_own_samples(cleanperf):
    recording = synthetic.Recording()
    recording.sample("read;copy", 60)
    recording.sample("read;irq_exit_rcu;__do_softirq;net_rx_action", 40)
    text = cleanperf("report", "--stdio", "--tid", perfdata.PID, *recording.write()).stdout
    assert re.search(r"100\.00% +100\.00% .* copy", text)
    assert "--irq-in-task" in text and "by name" not in text


def peak_memory(cleanperf, *arguments):
    done = support.run("/usr/bin/time", "-f", "%M", *cleanperf.prefix, *arguments)
    return int(done.stderr.split()[-1]), len(done.stdout)


@support.not_sanitized
@support.needs("/usr/bin/time")
@pytest.mark.parametrize("growing", ["events", "depth"])
def test_memory_and_text_grow_no_faster_than_the_recording(cleanperf, growing):
    """scripts/bench has the times."""
    costs = []
    for size in 500, 2000:
        recording = synthetic.Recording()
        for i in range(200):
            depth = size if growing == "depth" else 3
            recording.sample(";".join([*(f"f{j}" for j in range(depth)), f"leaf{i}"]))
        flags = recording.write()
        if growing == "events":
            events = [perfdata.Event(f"e{i}", ("cpu", "chain"), id=i + 1) for i in range(size)]
            for event in events:
                recording.event = event
                recording.sample(f"main;only_in_{event.name}")
            recording.write()
            Path("perf.data").write_bytes(perfdata.file(events, recording.records))
        costs.append(peak_memory(cleanperf, "report", "--stdio", *flags))
    assert all(large < 6 * small for small, large in zip(*costs)), costs
