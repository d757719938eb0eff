"""Boots the guest under QEMU and runs shell commands in it."""
import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from lab import downloads

_BOOT_SECONDS = 300
_MACHINES = {
    "arm64": "qemu-system-aarch64 -M virt,gic-version=3 -cpu cortex-a72 -m 1024"
    # One instruction is one cycle and one nanosecond, which makes counts exact.
    " -icount shift=0",
    "amd64": "qemu-system-x86_64 -M q35 -cpu Nehalem -m 2048",
}
_CONSOLES = {"arm64": "ttyAMA0", "amd64": "ttyS0"}


class Guest:
    """A running guest. It sees the shared folder under the same path as the host does."""

    def __init__(self, qemu: subprocess.Popen[str], control: Path) -> None:
        self._qemu = qemu
        self._control = control
        self._await_status(_BOOT_SECONDS)

    def _await_status(self, timeout: float) -> int:
        watchdog = threading.Timer(timeout, self._qemu.kill)
        watchdog.start()
        console = ""
        try:
            for line in self._qemu.stdout or ():
                if status := re.search(r"lab-status=(\d+)", line):
                    return int(status[1])
                console += line
        finally:
            watchdog.cancel()
        raise RuntimeError(f"the guest died, or took over {timeout} s. Its console:\n{console}")

    def run(self, script: str, timeout: float = 600) -> subprocess.CompletedProcess[str]:
        """Runs a shell script as root, in the host's current folder, which must be shared."""
        (self._control / "script").write_text(
            f"cd {shlex.quote(str(Path.cwd()))} || exit\n{script}"
        )
        print(file=self._qemu.stdin, flush=True)
        status = self._await_status(timeout)
        stdout, stderr = (
            (self._control / name).read_text(errors="replace") for name in ("stdout", "stderr")
        )
        return subprocess.CompletedProcess(script, status, stdout, stderr)

    def install(self, executable: Path) -> None:
        """Copies a program into the guest's /bin."""
        shutil.copy(executable, self._control / "program")
        self.run(f"cp /control/program /bin/{shlex.quote(executable.name)}").check_returncode()


def _pack_initrd(initrd: Path, kernel: Path, root: Path, cleanperf: Path, shared: Path) -> None:
    tree = initrd.with_name("tree")
    shutil.copytree(kernel / "modules", tree / "modules")
    (tree / "bin").mkdir()
    shutil.copy(root / "bin" / "busybox", tree / "bin")
    shutil.copy(cleanperf, tree / "bin")
    shutil.copy(Path(__file__).with_name("init"), tree)
    (tree / "shared-path").write_text(str(shared))
    pack = "chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0"
    with open(initrd, "wb") as output:
        subprocess.run(pack, shell=True, cwd=tree, stdout=output, check=True)


def _qemu_command(version: str, initrd: Path, cpus: int, mounts: dict[str, str]) -> list[str]:
    architecture = downloads.KERNELS[version].architecture
    # One thread runs all CPUs, which rules out races between the threads of the emulator.
    command = shlex.split(
        f"{_MACHINES[architecture]} -accel tcg,thread=single -smp {cpus}"
        " -nic none -display none -monitor none -serial stdio -no-reboot"
        f" -append 'console={_CONSOLES[architecture]} quiet panic=-1 cryptomgr.notests'"
    )
    command += ["-kernel", str(downloads.kernel(version) / "Image"), "-initrd", str(initrd)]
    for tag, path in mounts.items():
        command += ["-virtfs", f"local,mount_tag={tag},security_model=none,path={path}"]
    return command


@contextlib.contextmanager
def boot(version: str, cleanperf: Path, shared: Path, cpus: int = 1) -> Iterator[Guest]:
    """Boots a kernel of downloads.KERNELS. Counts are exact only with one CPU."""
    kernel = downloads.kernel(version)
    # An x86-64 guest runs the host's own programs and libraries.
    root = downloads.sysroot() if downloads.KERNELS[version].architecture == "arm64" else Path("/")
    with tempfile.TemporaryDirectory(prefix="cleanperf-lab-") as control:
        initrd = Path(control) / "initrd"
        _pack_initrd(initrd, kernel, root, cleanperf, shared)
        mounts = {
            "sysroot": f"{root},readonly=on,multidevs=remap",
            "shared": str(shared),
            "control": control,
        }
        command = _qemu_command(version, initrd, cpus, mounts)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, errors="replace") as qemu:
            try:
                yield Guest(qemu, Path(control))
            finally:
                qemu.kill()
