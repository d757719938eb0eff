"""JavaScript's names, with no flag from the user."""
from pathlib import Path

import support
from languages import folded, start_ready

SCRIPT = """function crunch(n) { let s = 0; for (let i = 0; i < n; i++) s += i % 7; return s; }
console.log(process.argv[3] || process.pid);
for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; ) crunch(1e6);
"""
pytestmark = support.needs("node")


def share_named(stacks):
    named = (count for stack, count in stacks.items() if any("crunch" in name for name in stack))
    return sum(named) / stacks.total()


def test_a_command_has_names_and_leaves_no_litter(cleanperf, workdir):
    (workdir / "app.js").write_text(SCRIPT)
    pid = int(cleanperf("record", "-g", "--", "node", "app.js", 1).stdout)
    assert sorted(path.name for path in workdir.iterdir()) == ["app.js", "perf.data"]
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    assert share_named(folded(cleanperf)) > 0.1


def test_a_map_that_the_user_asked_for_stays(cleanperf, workdir):
    (workdir / "app.js").write_text(SCRIPT)
    pid = int(cleanperf("record", "-g", "--", "node", "--perf-basic-prof", "app.js", 0.2).stdout)
    names = Path(f"/tmp/perf-{pid}.map")
    assert "crunch" in names.read_text()
    names.unlink()


def test_a_running_process_gets_the_flags_named(cleanperf, background, workdir):
    (workdir / "app.js").write_text(SCRIPT)
    process = start_ready(background, "node", "app.js", 60, "ready")
    done = cleanperf("record", "-g", "-p", process.pid, "--", "sleep", 0.5)
    assert "--perf-basic-prof" in done.stderr
