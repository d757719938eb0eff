"""Makes and takes apart perf.data without cleanperf, for what no machine at hand records."""
import enum
import os
import struct
from collections import namedtuple
from dataclasses import dataclass

import support

KERNEL, USER, EXACT = 1, 2, 1 << 14  # In a record's misc.
CHAIN_KERNEL, CHAIN_USER, CHAIN_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
EXCLUDE_USER, EXCLUDE_KERNEL, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1 << 4, 1 << 5, 1 << 18, 1 << 38
PID = 100


class Kind(enum.IntEnum):
    MMAP = 1
    LOST = 2
    COMM = 3
    SAMPLE = 9
    MMAP2 = 10
    SWITCH = 14
    KSYMBOL = 17
    BPF_EVENT = 18
    CALLCHAIN_DEFERRED = 22
    ATTR = 64
    TRACING_DATA = 66
    BUILD_ID = 67
    FINISHED_ROUND = 68
    AUXTRACE = 71
    FEATURE = 80
    COMPRESSED = 81
    FINISHED_INIT = 82
    COMPRESSED2 = 83


# The bit of sample_type for each field, in the order of a sample's layout.
FIELDS = {
    "identifier": 16,
    "ip": 0,
    "tid": 1,
    "time": 2,
    "addr": 3,
    "cpu": 7,
    "period": 8,
    "chain": 5,
    "branches": 11,
    "user_regs": 12,
    "stack": 13,
    "intr_regs": 18,
    "phys_addr": 19,
}


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(data):
    return data + bytes(-len(data) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def note(kind, payload, version=1):
    """One of cleanperf's own records; docs/format.md has their layout."""
    head = b"CLEANPRF" + struct.pack("<HHI", kind, version, len(payload))
    return record(Kind.FINISHED_INIT, padded(head + payload))


@dataclass
class Event:
    """Its samples hold an identifier, ip, tid, time and period, and the fields in `extra`."""

    name: str = "cycles"
    extra: tuple = ()
    flags: int = 0
    id: int = 1
    type: int = 0
    config: int = 0
    branch_type: int = 0
    registers: int = 0  # The mask, for user and interrupt registers alike.
    size: int = 128

    @property
    def fields(self):
        wanted = {"identifier", "ip", "tid", "time", "period", *self.extra}
        return [name for name in FIELDS if name in wanted]

    def attr(self):
        sample_type = sum(1 << FIELDS[name] for name in self.fields)
        start = struct.pack("<II", self.type, self.size)
        start += words(self.config, 1000, sample_type, 0, self.flags | SAMPLE_ID_ALL, 0, 0, 0)
        user, intr = (self.registers * (name in self.extra) for name in ("user_regs", "intr_regs"))
        return (start + words(self.branch_type, user, 0, intr) + bytes(self.size))[: self.size]

    def sample(self, ip, misc=USER, pid=PID, tid=None, time=1000, period=1000, **more):
        """`branches` are (from, to, flags), and `stack` is (bytes, how many of them are live)."""
        chain, branches = more.get("chain", ()), more.get("branches", ())
        stack, live = more.get("stack", (b"", 0))
        encoded = {
            "identifier": words(self.id),
            "ip": words(ip),
            "tid": struct.pack("<ii", pid, pid if tid is None else tid),
            "time": words(time),
            "period": words(period),
            "chain": words(len(chain), *chain),
            "branches": words(len(branches), *(word for entry in branches for word in entry)),
            "stack": words(len(stack)) + stack + (words(live) if stack else b""),
            **{name: words(more.get(name, 0)) for name in ("addr", "cpu", "phys_addr")},
            **{
                name: words(2, *more[name]) if name in more else words(0)
                for name in ("user_regs", "intr_regs")
            },
        }
        return record(Kind.SAMPLE, b"".join(encoded[name] for name in self.fields), misc)

    def side_record(self, kind, body, misc=0, pid=PID, time=1):
        cpu = words(0) if "cpu" in self.extra else b""
        sample_id = struct.pack("<iiQ", pid, pid, time) + cpu + words(self.id)
        return record(kind, padded(body) + sample_id, misc)

    def comm(self, name, pid=PID, time=1, tid=None):
        body = struct.pack("<ii", pid, pid if tid is None else tid) + name + b"\0"
        return self.side_record(Kind.COMM, body, 0, pid, time)

    def mmap(self, path, start, size, offset=0, misc=USER, pid=PID, time=1):
        body = struct.pack("<ii", pid, pid) + words(start, size, offset) + f"{path}\0".encode()
        return self.side_record(Kind.MMAP, body, misc, pid, time)


def _string(text):
    data = padded(text.encode() + b"\0")
    return struct.pack("<I", len(data)) + data


def _features(events, arch):
    names = struct.pack("<II", len(events), events[0].size)
    for event in events:
        names += event.attr() + struct.pack("<I", 1) + _string(event.name) + words(event.id)
    # Files without build ids are trusted only on the host that recorded them.
    return {
        3: _string(os.uname().nodename),
        6: _string(arch),
        7: struct.pack("<II", 2, 2),
        12: names,
    }


def file(events, records, arch="x86_64", epoch=None):
    """`epoch` is the time of day, in seconds, at which the samples' clock read 0."""
    data, features = b"".join(records), _features(events, arch)
    if epoch:
        features[29] = struct.pack("<IIQQ", 1, 1, epoch * 10**9, 0)
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr() + words(104 + 8 * i, 8) for i, event in enumerate(events))
    start = 104 + len(ids) + len(attrs)
    table, offset = b"", start + len(data) + 16 * len(features)
    for section in features.values():
        table += words(offset, len(section))
        offset += len(section)
    header = b"PERFILE2" + words(104, events[0].size + 16, 104 + len(ids), len(attrs))
    header += words(start, len(data), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
    return header + ids + attrs + data + table + b"".join(features.values())


def pipe(events, records, arch="x86_64"):
    attrs = [record(Kind.ATTR, event.attr() + words(event.id)) for event in events]
    features = [
        record(Kind.FEATURE, words(bit) + section)
        for bit, section in _features(events, arch).items()
    ]
    return b"".join([b"PERFILE2", words(16), *attrs, *features, *records])


def compressed(stream, kind=Kind.COMPRESSED, piece=60000):
    """The records that carry a zstd stream."""
    pieces = [stream[at : at + piece] for at in range(0, len(stream), piece)]
    if kind == Kind.COMPRESSED2:
        pieces = [padded(words(len(data)) + data) for data in pieces]
    return [record(kind, data) for data in pieces]


def zstd(data, *flags):
    # perf never ends its stream, which zstd reports only after it has written everything.
    return support.run("zstd", "-c", *flags, input=data, text=False, status=None).stdout


def data_span(content):
    """Where a file's or a pipe's records start and end."""
    size, start, length = struct.unpack_from("<8xQ24xQQ", content)
    return (16, len(content)) if size == 16 else (start, start + length)


Record = namedtuple("Record", "kind misc body")


def _walk(data):
    at = 0
    while at + 8 <= len(data):
        kind, misc, size = struct.unpack_from("<IHH", data, at)
        assert size >= 8
        length = {Kind.AUXTRACE: 8, Kind.TRACING_DATA: 4}.get(kind, 0)  # Of a payload's size.
        size += int.from_bytes(data[at + 8 : at + 8 + length], "little")
        if at + size <= len(data):
            yield Record(kind, misc, data[at + 8 : at + size])
        at += size


def records(content):
    """Every record, with the compressed ones unpacked and placed last."""
    plain, stream = [], []
    for found in _walk(content[slice(*data_span(content))]):
        if found.kind == Kind.COMPRESSED:
            stream.append(found.body)
        elif found.kind == Kind.COMPRESSED2:
            stream.append(found.body[8 : 8 + struct.unpack_from("<Q", found.body)[0]])
        else:
            plain.append(found)
    return plain + list(_walk(zstd(b"".join(stream), "-d") if stream else b""))
