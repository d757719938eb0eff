"""Machines that we do not have: their sysfs trees, and the fake host that acts like them."""
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import support

FAKE_HOST = support.BUILD / "tests" / "fake_host" / "cleanperf-fake"
CACHE_LINE_IN_MIB = "6.103515625e-5"

X86_FORMAT = {"umask": "config:8-15", "edge": "config:18", "inv": "config:23"}
INTEL_FORMAT = {**X86_FORMAT, "event": "config:0-7", "cmask": "config:24-31", "any": "config:21"}
AMD_FORMAT = {**X86_FORMAT, "event": "config:0-7,32-35", "cmask": "config:24-31"}
SLOT_PARTS = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound"
UNCORE_FORMAT = {"event": "config:0-7", "umask": "config:8-15"}


@dataclass
class Machine:
    modalias: str
    hardware: dict  # What sysfs does not tell; only the fake host reads it.
    pmus: dict = field(default_factory=dict)  # Each PMU's files; a dict is a folder.
    sockets: int = 1
    cpu_files: dict = field(default_factory=dict)


def _x86(vendor, family, model):
    return f"cpu:type:x86,ven{vendor:04X}fam{family:04X}mod{model:04X}:feature:,0000"


def _intel(name, model, pebs_format, max_precise, depth, **events):
    core = {
        "type": 4,
        "caps": {"pmu_name": name, "max_precise": max_precise, "branches": depth},
        "format": {**INTEL_FORMAT, "ldlat": "config1:0-15"},
        "events": {
            "cpu-cycles": "event=0x3c",
            "instructions": "event=0xc0",
            "mem-loads": "event=0xcd,umask=0x1,ldlat=3",
            **{name.replace("_", "-"): terms for name, terms in events.items()},
        },
    }
    hardware = {"core": "intel", "pebs_format": pebs_format, "max_precise": max_precise}
    return Machine(_x86(0, 6, model), {**hardware, "branches": depth}, {"cpu": core})


def _scaled(scale, unit, events):
    files = {}
    for name, terms in events.items():
        files.update({name: terms, f"{name}.scale": scale, f"{name}.unit": unit})
    return files


def _uncore(kind, events=None, terms=None, cpumask="{each_socket}"):
    files = {"type": kind, "cpumask": cpumask, "format": terms or UNCORE_FORMAT}
    return {**files, "events": events} if events else files


def _controller(kind, **events):
    return _uncore(kind, _scaled(CACHE_LINE_IN_MIB, "MiB", events))


def _power(**events):
    events = {f"energy-{name}": f"event={code}" for name, code in events.items()}
    return _uncore(30, _scaled("2.3283064365386962890625e-10", "Joules", events))


def _top_down(count):
    parts = enumerate(SLOT_PARTS.split()[:count], 0x80)
    events = {f"topdown-{part}": f"event=0x00,umask={mask:#x}" for mask, part in parts}
    return {"slots": "event=0x00,umask=0x4", **events}


def _ice_lake():
    return _intel("icelake", 0x6A, 4, 3, 32, **_top_down(4))


def _server():
    machine = _ice_lake()
    machine.sockets = 2
    for box in range(3):
        machine.pmus[f"uncore_imc_{box}"] = _controller(
            20 + box,
            cas_count_read="event=0x04,umask=0x0f",
            cas_count_write="event=0x04,umask=0x30",
        )
    machine.pmus["uncore_imc_free_running_0"] = _controller(
        25, read="event=0xff,umask=0x20", write="event=0xff,umask=0x21"
    )
    machine.pmus["power"] = _power(pkg=2, ram=3)
    return machine


def _client():
    machine = _intel("skylake", 0x9E, 3, 3, 32)
    machine.pmus["uncore_imc"] = _controller(20, data_reads="event=0x01", data_writes="event=0x02")
    machine.pmus["power"] = _power(cores=1, pkg=2, psys=5)
    return machine


def _alder_lake():
    machine = _intel("alderlake_hybrid", 0x97, 4, 3, 32)
    core = machine.pmus.pop("cpu")
    helped = {**core["events"], "mem-loads-aux": "event=0x03,umask=0x82", **_top_down(8)}
    atom = {**core["events"], "mem-loads": "event=0xd0,umask=0x5,ldlat=3"}
    machine.pmus["cpu_core"] = {**core, "events": helped, "cpus": "{first_half}"}
    machine.pmus["cpu_atom"] = {**core, "events": atom, "type": 10, "cpus": "{second_half}"}
    for box in range(2):
        machine.pmus[f"uncore_imc_{box}"] = _uncore(22 + box)  # The kernel names no event.
        machine.pmus[f"uncore_imc_free_running_{box}"] = _controller(
            20 + box, data_read="event=0xff,umask=0x20", data_write="event=0xff,umask=0x30"
        )
    return machine


def _zen(model, core, **events):
    cpu = {"type": 4, "caps": {"max_precise": 0, "branches": 16}, "format": AMD_FORMAT}
    pmus = {
        "cpu": {**cpu, "events": {"cpu-cycles": "event=0x76", **events}},
        "ibs_op": {"type": 11, "format": {"cnt_ctl": "config:19"}},
        "power": _power(pkg=2),
    }
    return Machine(_x86(2, 0x19, model), {"core": core, "branches": 16}, pmus)


def _zen_4():
    machine = _zen(0x11, "amd-lbr")
    machine.sockets = 2
    terms = {"event": "config:0-7", "rdwrmask": "config:8-9"}
    # Unlike Intel's boxes, each of these belongs to one socket.
    for box, cpumask in enumerate(["{first_socket}"] * 2 + ["{last_socket}"] * 2):
        machine.pmus[f"amd_umc_{box}"] = _uncore(20 + box, terms=terms, cpumask=cpumask)
    return machine


def _arm64(depth):
    pmu = {"type": 8, "cpus": "{all}", "format": {"event": "config:0-15"}}
    pmu.update(events={"cpu_cycles": "event=0x0011"}, caps={"branches": depth} if depth else {})
    hardware = {"core": "arm", "branches": depth}
    return Machine("cpu:type:aarch64:feature:,0000", hardware, {"armv8_pmuv3_0": pmu})


def _neoverse_n2():
    machine = _arm64(0)
    machine.cpu_files = {"regs": {"identification": {"midr_el1": "0x00000000410fd490"}}}
    return machine


def _big_little():
    machine = _arm64(0)
    pmu = machine.pmus.pop("armv8_pmuv3_0")
    machine.pmus["armv8_cortex_a53"] = {**pmu, "cpus": "{first_half}"}
    machine.pmus["armv8_cortex_a72"] = {**pmu, "type": 9, "cpus": "{second_half}"}
    return machine


def _without(machine, *capabilities, **hardware):
    for name in capabilities:
        del machine.pmus["cpu"]["caps"][name]
    machine.hardware.update(hardware)
    return machine


def _unknown():
    return _without(_intel("", 0xFE, 1, 2, 16), "pmu_name", "max_precise", "branches")


MACHINES = {
    "core2": _intel("core2", 0x17, 0, 2, 4),
    "nehalem": _intel("nehalem", 0x1A, 1, 2, 16),
    "ivybridge": _intel("ivybridge", 0x3A, 1, 3, 16),
    "haswell": _intel("haswell", 0x3C, 2, 3, 16),
    "skylake": _client(),
    "icelake": _server(),
    "alderlake": _alder_lake(),
    "guest": _without(_intel("skylake", 0x55, 3, 0, 0), "branches"),
    "unknown": _unknown(),
    "zen3": _zen(0x01, "amd-brs", **{"branch-brs": "event=0xc4"}),
    "zen4": _zen_4(),
    "arm64": _arm64(0),
    "arm64-brbe": _arm64(64),
    "big-little": _big_little(),
    "neoverse-n2": _neoverse_n2(),
}


def _write(folder, files, places):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if isinstance(content, dict):
            _write(folder / name, content, places)
        else:
            (folder / name).write_text(f"{content}\n".format(**places))


def sysfs(name, cpus=8):
    """Writes a machine's tree into the current folder, and returns the environment for it."""
    machine, half = MACHINES[name], cpus // 2
    leaders = [0, half][: machine.sockets]
    places = {
        "all": f"0-{cpus - 1}",
        "first_half": f"0-{half - 1}",
        "second_half": f"{half}-{cpus - 1}",
        "each_socket": ",".join(map(str, leaders)),
        "first_socket": leaders[0],
        "last_socket": leaders[-1],
    }
    processors = {"online": "{all}", "possible": "{all}", "modalias": machine.modalias}
    for cpu in range(cpus):
        socket = int(machine.sockets > 1 and cpu >= half)
        processors[f"cpu{cpu}"] = {"topology": {"physical_package_id": socket, "core_id": cpu}}
        processors[f"cpu{cpu}"].update(machine.cpu_files)
    root = Path(f"sysfs-{name}").resolve()
    _write(root / "bus/event_source/devices", {"software": {"type": 1}, **machine.pmus}, places)
    _write(root / "devices/system/cpu", processors, places)
    return {"SYSFS_PATH": root}


class FakeHost(support.Tool):
    """cleanperf on a simulated PMU; tests/fake_host/fake.h lists the settings."""

    def __init__(self, name, **settings):
        cpus = os.cpu_count()
        if Path("/sys/devices/system/cpu/online").read_text().strip() != f"0-{cpus - 1}":
            pytest.skip("the fake host needs two or more CPUs, numbered without gaps")
        if os.uname().machine != "x86_64":
            pytest.skip("the fake host runs on x86-64")
        self.root = sysfs(name, cpus)["SYSFS_PATH"]
        _write(self.root / "fake", {**MACHINES[name].hardware, **settings}, {})
        super().__init__("env", f"SYSFS_PATH={self.root}", FAKE_HOST)

    def ledger(self):
        """What the PMU did for each descriptor of the last run, probes left out."""
        return json.loads((self.root / "ledger.json").read_text())

    def total(self, key):
        return sum(entry[key] for entry in self.ledger())
