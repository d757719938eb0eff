"""Recordings of a made-up kernel, whose every figure is known beforehand."""
import struct
from pathlib import Path

import perfdata

TEXT = 0xFFFFFFFF81000000
SECOND = 10**9
LATE, FAILED = 1, 2


class Recording:
    """Samples name their frames; `write` gives the flags that read the result."""

    def __init__(self, *fields, **attr):
        self.event = perfdata.Event(extra=("cpu", "chain", *fields), **attr)
        self.functions = ["_text"]
        self.records = [
            self.event.mmap("[kernel.kallsyms]_text", TEXT, 1 << 24, TEXT, perfdata.KERNEL, -1),
            self.event.comm(b"app"),
        ]

    def address(self, function, offset=0x10):
        if function not in self.functions:
            self.functions.append(function)
        return TEXT + 0x100 * self.functions.index(function) + offset

    def sample(self, stack, count=1, **more):
        """`stack` is "root;...;leaf"."""
        *callers, leaf = stack.split(";")
        chain = [self.address(leaf), *(self.address(name, 0x18) for name in reversed(callers))]
        more["chain"] = [perfdata.CHAIN_KERNEL, *chain]
        self.records += [self.event.sample(chain[0], perfdata.KERNEL, **more)] * count

    def counter(self, name, unit="", scale=1.0):
        body = struct.pack("<dQ", scale, 0) + f"{name}\0{unit}\0".encode()
        self.records.append(perfdata.note(5, body))

    def read(self, time, duration, value, cpu=-1, counter=0, flags=0):
        body = struct.pack("<QQQiHH", time, duration, value, cpu, counter, flags)
        self.records.append(perfdata.note(6, body))

    def write(self, path="perf.data", epoch=None):
        Path(path).write_bytes(perfdata.file([self.event], self.records, epoch=epoch))
        names = [*self.functions, "_etext"]
        lines = (f"{TEXT + 0x100 * i:x} T {name}\n" for i, name in enumerate(names))
        Path("kallsyms").write_text("".join(lines))
        return "--kallsyms", "kallsyms"


def counts(report, *keys, field="samples"):
    """The first event's rows as a dict from the keys' values to a field, without the zeros."""
    rows = (row for row in report["events"][0]["rows"] if row[field])
    return {" ".join(str(row[key]) for key in keys): row[field] for row in rows}
