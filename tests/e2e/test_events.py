"""Event syntax, uncore boxes, named sets, `list` and `doctor`."""
import re
import shlex

import pytest

import support
from machines import sysfs

OWN_FAILURE = 125
ATOM = 10 << 32
CORE = 4 << 32


def counted(cleanperf, machine, events):
    environment = sysfs(machine) if machine else {}
    plan = cleanperf.json("stat", "--explain", "--json", "-e", events, "true", env=environment)
    return plan["events"]


@pytest.mark.parametrize(
    "machine, events, encodings",
    [
        ("skylake", "cycles,CPU-Cycles, instructions", [(0, 0), (0, 0), (0, 1)]),
        ("skylake", "faults,cs", [(1, 2), (1, 3)]),
        ("skylake", "L1-dcache-load-misses,LLC-stores", [(3, 0x10000), (3, 0x102)]),
        ("skylake", "dTLB-store-miss,l1i-loads", [(3, 0x10103), (3, 1)]),
        ("skylake", "r1a8,r0x20d1:u", [(4, 0x1A8), (4, 0x20D1)]),
        ("skylake", "cpu/event=0xa8,umask=1,inv,cmask=2/", [(4, 0x028001A8)]),
        ("skylake", "cpu/config=0x1234/,cpu/r3c/", [(4, 0x1234), (4, 0x3C)]),
        ("skylake", "mem-loads,cpu/mem-loads,umask=2/", [(4, 0x1CD), (4, 0x2CD)]),
        ("skylake", "INST_RETIRED.ANY_P,mem_load_retired:l3_miss", [(4, 0xC0), (4, 0x20D1)]),
        ("skylake", "mem:0x1000/8:w", [(5, 0)]),
        ("zen4", "cpu/event=0x1c2/", [(4, 0x1000000C2)]),
        ("zen4", "RETIRED_INSTRUCTIONS", [(4, 0xC0)]),
        ("arm64", "cpu_cycles,r11", [(8, 0x11), (4, 0x11)]),
        ("alderlake", "instructions", [(0, ATOM | 1), (0, CORE | 1)]),
        ("alderlake", "r3c,cpu_core/branches/", [(10, 0x3C), (4, 0x3C), (0, CORE | 4)]),
        ("icelake", "{slots,topdown-retiring}", [(4, 0x400), (4, 0x8000)]),
    ],
)
def test_encoding(cleanperf, machine, events, encodings):
    planned = counted(cleanperf, machine, events)
    # libpfm4 sets the enable and interrupt bits, which the kernel ignores.
    assert [(event["type"], event["config"] & ~0x500000) for event in planned] == encodings


@pytest.mark.parametrize(
    "events, excluded",
    [
        ("cycles:u", ["kernel", "hv", "guest"]),
        ("cpu/cpu-cycles/k", ["user", "hv", "guest"]),
        ("cycles:ukG", ["hv", "host"]),
        ("{cycles:k,instructions:k}:u", ["hv", "guest"]),
        ("uncore_imc/data_reads/", []),
    ],
)
def test_modifiers(cleanperf, events, excluded):
    for event in counted(cleanperf, "skylake", events):
        assert event["exclude"] == excluded


def test_hybrid_group_becomes_one_for_each_kind_of_core(cleanperf):
    events = counted(cleanperf, "alderlake", "{cycles,instructions}")
    assert [(event["name"], event["leader"], event["cpus"][0]) for event in events] == [
        ("cpu_atom/cycles/", 0, 4),
        ("cpu_atom/instructions/", 0, 4),
        ("cpu_core/cycles/", 2, 0),
        ("cpu_core/instructions/", 2, 0),
    ]


def test_only_the_leader_of_a_read_group_samples(cleanperf):
    command = ["record", "--explain", "--json", "-e", "{cycles,instructions}:S"]
    leader, member = cleanperf.json(*command, env=sysfs("skylake"))["events"]
    assert "read" in leader["sample_type"] and leader["sample_period"] == 4000
    assert (member["leader"], member["sample_period"]) == (0, 0)


@pytest.mark.parametrize(
    "events, words",
    [
        ("cycels", "did you mean 'cycles'?"),
        ("L1-dcache-load-mises", "did you mean 'L1-dcache-load-misses'?"),
        ("memory-bandwith", "did you mean 'memory-bandwidth'?"),
        ("INST_RETIRD.ANY_P", "did you mean 'INST_RETIRED.ANY_P'?"),
        ("cpu/evnt=1/", "did you mean 'event'?"),
        ("uncore_imc/cas_count_raed/", "did you mean 'cas_count_read'?"),
        ("uncore_icm/event=1/", "did you mean 'uncore_imc'?"),
        ("nothing-like-it", "'cleanperf list'"),
        ("cycles:x", "the modifiers are"),
        ("cycles:pppp", "no precision above ppp"),
        ("cycles:b", "modifier 'b' is not supported"),
        ("cycles:pp", "count cycles"),
        ("cpu/event=0x100/", "from 0 to 255"),
        ("cpu/event=1x/", "is not a number"),
        ("cpu/event=1", "no closing slash"),
        ("cpu/event=1,percore/", "'percore' is not supported"),
        ("{cycles,instructions", "no closing brace"),
        ("{cycles,{instructions}}", "side by side"),
        ("cycles,,instructions", "name is missing"),
        ("", "name is missing"),
        ("{cycles,instructions:D}", "'{a,b}:D'"),
        ("uncore_imc/cas_count_read/u", "without modifiers"),
        ("topdown-retiring", "'{slots,topdown-retiring}'"),
        ("mem:0x10:q", "mem:ADDRESS"),
        ("cpu/../../type/", "modifiers"),
    ],
)
def test_bad_event_says_what_to_change(cleanperf, events, words):
    command = ["stat", "--explain", "-e", events, "true"]
    assert words in cleanperf(*command, env=sysfs("icelake"), status=OWN_FAILURE).stderr


@support.needs_root
def test_tracepoints(cleanperf):
    names = [event["name"] for event in counted(cleanperf, None, "sched:sched_process_e*")]
    assert names == ["sched:sched_process_exec", "sched:sched_process_exit"]
    for misspelt in ("sched:sched_swich", "sched_switch"):
        refused = cleanperf("stat", "-e", misspelt, "true", status=OWN_FAILURE)
        assert "did you mean 'sched:sched_switch'?" in refused.stderr


@pytest.mark.parametrize(
    "events, boxes",
    [
        ("uncore_imc/cas_count_read/", [0, 1, 2]),
        ("imc/cas_count_read/", [0, 1, 2]),
        ("cas_count_read", [0, 1, 2]),
        ("uncore_imc*/event=4/", [0, 1, 2]),
        ("uncore_imc_[02]/cas_count_read/", [0, 2]),
        ("uncore_imc_1/cas_count_read/", [1]),
    ],
)
def test_boxes_merge_into_one_counter(cleanperf, events, boxes):
    planned = counted(cleanperf, "icelake", events)
    assert [event["pmu"] for event in planned] == [f"uncore_imc_{box}" for box in boxes]
    assert len({event["counter"] for event in planned}) == 1
    assert all(event["cpus"] == [0, 4] for event in planned)


def members(events):
    counters = {}
    for event in events:
        counters.setdefault(event["counter"], []).append((event["pmu"], *event["cpus"]))
    return counters


def boxes(family, numbers, cpu):
    return [(f"{family}_{number}", cpu) for number in numbers]


@pytest.mark.parametrize(
    "machine, configs, sockets",
    [
        (
            "icelake",
            {0x0F04, 0x3004},
            {f".socket{n}": boxes("uncore_imc", range(3), 4 * n) for n in range(2)},
        ),
        ("skylake", {1, 2}, {"": [("uncore_imc", 0)]}),
        ("alderlake", {0x20FF, 0x30FF}, {"": boxes("uncore_imc_free_running", range(2), 0)}),
        (
            "zen4",
            {0x10A, 0x20A},
            {".socket0": boxes("amd_umc", [0, 1], 0), ".socket1": boxes("amd_umc", [2, 3], 4)},
        ),
    ],
)
def test_memory_bandwidth(cleanperf, machine, configs, sockets):
    events = counted(cleanperf, machine, "memory-bandwidth")
    assert members(events) == {
        f"memory-{way}{socket}": sockets[socket] for way in ("read", "write") for socket in sockets
    }
    assert {event["config"] for event in events} == configs
    assert {(event["unit"], event["scale"]) for event in events} == {("bytes", 64)}


def test_power(cleanperf):
    events = counted(cleanperf, "skylake", "power")
    assert list(members(events)) == ["power-pkg", "power-cores", "power-psys"]
    assert {(event["unit"], event["scale"]) for event in events} == {("Joules", 2**-32)}


def test_missing_set_says_how_to_get_it(cleanperf):
    command = ["record", "--read", "memory-bandwidth", "true"]
    assert "modprobe" in cleanperf(*command, env=sysfs("guest"), status=OWN_FAILURE).stderr


def test_per_package_event_is_read_once_in_each(cleanperf):
    environment = sysfs("icelake")
    power = environment["SYSFS_PATH"] / "bus/event_source/devices/power"
    (power / "cpumask").write_text("0-7\r\n")
    (power / "events/energy-pkg.per-pkg").write_text("1\r\n")
    command = shlex.split("stat --explain --json -e power/energy-pkg/ true")
    assert cleanperf.json(*command, env=environment)["events"][0]["cpus"] == [0, 4]


@pytest.mark.parametrize("machine", ["icelake", "alderlake", "zen4", "arm64"])
def test_every_listed_event_can_be_planned(cleanperf, machine):
    kinds = ["hw", "sw", "cache", "pmu", "set"]
    names = cleanperf("list", "--raw-dump", *kinds, env=sysfs(machine)).stdout.split()
    names = [name for name in names if "topdown" not in name]
    assert len(names) > 50 and len(counted(cleanperf, machine, ",".join(names))) >= len(names)


def test_list_selects_by_kind_and_pattern(cleanperf):
    def names(*words):
        listed = cleanperf.json("list", "--json", *words, env=sysfs("icelake"))
        return [entry["EventName"] for entry in listed]

    assert names("set") == ["memory-bandwidth", "power"]
    assert names("cas_count") == ["uncore_imc/cas_count_read/", "uncore_imc/cas_count_write/"]
    assert names("m??or-faults") == ["minor-faults", "major-faults"]
    assert "INST_RETIRED.ANY_P" in names("vendor")
    assert "'page-faults'" in cleanperf("list", "page-fualts", status=1).stderr
    assert {"ipc", "Branches"} <= set(names("metricgroup"))


def test_list_marks_a_missing_set(cleanperf):
    listed = cleanperf("list", "set", env=sysfs("zen3")).stdout
    assert re.search(r"memory-bandwidth +\[Named set, not on this machine\]", listed)
    assert re.search(r"power +\[Named set\]", listed)


def test_names_from_sysfs_stay_text(cleanperf):
    environment = sysfs("skylake")
    (environment["SYSFS_PATH"] / "bus/event_source/devices/cpu/events/a\x1b[2Jb").write_text("\a")
    listed = cleanperf("list", "pmu", env=environment).stdout
    assert "a?[2Jb" in listed and "\x1b" not in listed and "\a" not in listed


@pytest.mark.parametrize("command", ["list", "doctor"])
def test_tree_without_pmus_is_refused(cleanperf, workdir, command):
    assert "SYSFS_PATH" in cleanperf(command, env={"SYSFS_PATH": workdir}, status=1).stderr


def findings(tool, **options):
    return {row["topic"]: row for row in tool.json("doctor", "--json", **options)["findings"]}


@pytest.mark.parametrize(
    "machine, missing",
    [
        ("icelake", set()),
        ("ivybridge", {"LBR call graphs", "memory-bandwidth", "power"}),
        ("zen3", {"Batched samples", "LBR call graphs", "memory-bandwidth"}),
        ("zen4", {"Batched samples", "LBR call graphs"}),
    ],
)
def test_doctor_on_another_machine(cleanperf, machine, missing):
    found = findings(cleanperf, env=sysfs(machine))
    assert {topic for topic, row in found.items() if not row["works"]} == missing
    assert all(found[topic]["remedy"] for topic in missing)


def test_doctor_tells_an_ordinary_user_what_to_unlock(unprivileged):
    found = findings(unprivileged)
    assert found["Your own programs"]["works"]
    assert "perf_event_paranoid=1" in found["Kernel code"]["remedy"]
    assert "perf_event_paranoid=0" in found["Whole CPUs"]["remedy"]
    assert max(map(len, unprivileged("doctor").stdout.splitlines())) <= 80
