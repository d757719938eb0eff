"""Recordings for the tests of the browser, the page and the exports."""
import random

from synthetic import SECOND, Recording

RECEIVE = "asm_common_interrupt;irq_exit_rcu;handle_softirqs;net_rx_action;udp_rcv"
# Each fits a thread's 15 bytes, and comes with the text that it must become.
HOSTILE_NAMES = {
    b"a;b c 7": "a;b c 7",
    b"two\nlines": "two?lines",
    b"\x1b[2Jclear": "?[2Jclear",
    b"</script><b>": "</script><b>",
    b'"]]>&<!--\\': '"]]>&<!--\\',
    b"bad\xff\xfe": "bad\ufffd\ufffd",
}


def mixed():
    """100 samples: two commands, an interrupt and a counter."""
    recording = Recording()
    recording.records.append(recording.event.comm(b"other", pid=200))
    recording.sample("main;parse;scan;copy", 40)
    recording.sample("main;parse;check", 20)
    recording.sample("main;emit;copy", 10)
    recording.sample("serve;emit", 5, pid=200)
    recording.sample(f"main;emit;{RECEIVE}", 25)
    recording.counter("traffic", "B")
    recording.read(SECOND, 0, 0)
    recording.read(2 * SECOND, SECOND, 700)
    return recording.write()


def spiked():
    """Ten seconds of 100 samples each. In the fifth and sixth, `copy` makes a counter spike;
    in the last, an interrupt takes the second CPU."""
    recording = Recording()
    recording.counter("traffic", "B")
    recording.read(SECOND, 0, 0)
    for second in range(1, 11):
        stack = {5: "main;load;copy", 6: "main;save;copy", 10: f"main;{RECEIVE}"}.get(second)
        for step in range(100):
            time = second * SECOND + (2 * step + 1) * SECOND // 200
            recording.sample(stack or "main;think", time=time, cpu=int(second == 10))
        recording.read((second + 1) * SECOND, SECOND, 9000 if second in (5, 6) else 10)
    return recording.write()


def hostile():
    """One sample in each thread of HOSTILE_NAMES."""
    recording = Recording()
    for pid, name in enumerate(HOSTILE_NAMES, 200):
        recording.records.append(recording.event.comm(name, pid=pid))
        recording.sample("main;<img/src=x>", pid=pid, time=pid * SECOND)
    recording.counter('=1+1,"x"', "</b>")
    recording.read(200 * SECOND, 0, 0)
    recording.read(201 * SECOND, SECOND, 5)
    return recording.write()


def large_machine(seed):
    """256 CPUs and 5,000 threads, with uneven periods, idle, interrupts and memory bandwidth."""
    rng = random.Random(seed)
    recording = Recording()
    recording.records.append(recording.event.comm(b"swapper", pid=0))
    threads = [(1000 + index // 50 * 50, 1000 + index) for index in range(5000)]
    for pid, tid in threads:
        name = ("db", "web, front", "it's", "gc")[tid % 4].encode()
        recording.records.append(recording.event.comm(name, pid=pid, tid=tid))
    recording.counter("memory-bandwidth", "bytes")
    recording.read(SECOND, 0, 0)
    for step in range(1, 101):
        recording.read(SECOND + step * SECOND // 50, SECOND // 50, rng.randrange(10**9))
    functions = ["parse", "walk", "visit", "operator()", "a[i]+b", "x<u8;4>", "copy", "hash"]
    for index in range(12000):
        pid, tid = threads[index] if index < len(threads) else rng.choice(threads[:9])
        path = [rng.choice(functions) for _ in range(rng.randrange(5))]
        stack = ";".join(["main", *path])
        if rng.random() < 0.3:
            pid, tid, stack = 0, 0, "cpu_startup_entry;do_idle;default_idle"
        stack += f";{RECEIVE}" * (rng.random() < 0.1)
        when, period = SECOND + index * 166_667, rng.randrange(1000, 9000)
        recording.sample(stack, pid=pid, tid=tid, time=when, period=period, cpu=rng.randrange(256))
    return recording.write()


def self_samples(report):
    """The samples of each symbol in the first event of `report --json`."""
    totals = {}
    for row in report["events"][0]["rows"]:
        if row["samples"]:
            totals[row["symbol"]] = totals.get(row["symbol"], 0) + row["samples"]
    return totals
