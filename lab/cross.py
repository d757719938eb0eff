"""Compiles cleanperf and test programs for the guest."""
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import workloads
from lab import downloads

BUILD = workloads.ROOT / "build-arm64"

_OWN_PROGRAMS = workloads.ROOT / "tests" / "lab" / "programs"
_COMPILER = "aarch64-linux-gnu-gcc"


def _sysroot_flags(root: Path) -> list[str]:
    """Debian's cross compiler prefers its own C library to a sysroot's unless told all this."""
    libraries = root / "usr/lib/aarch64-linux-gnu"
    return [
        f"--sysroot={root}",
        f"-B{libraries}",
        f"-L{libraries}",
        f"-isystem{root}/usr/include/aarch64-linux-gnu",
        f"-isystem{root}/usr/include",
        f"-Wl,-rpath-link,{libraries}:{root}/lib/aarch64-linux-gnu",
    ]


def _cross_file(root: Path) -> str:
    launcher = ["ccache"] if shutil.which("ccache") else []
    return f"""
[binaries]
c = {[*launcher, _COMPILER, *_sysroot_flags(root)]}
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '{root}'
pkg_config_libdir = ['{root}/usr/lib/aarch64-linux-gnu/pkgconfig', '{root}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def build_cleanperf() -> Path:
    root = downloads.sysroot()
    if not (BUILD / "build.ninja").exists():
        BUILD.mkdir(exist_ok=True)
        (BUILD / "cross.ini").write_text(_cross_file(root))
        setup = ["meson", "setup", f"--cross-file={BUILD}/cross.ini", str(BUILD)]
        subprocess.run(setup, cwd=workloads.ROOT, check=True)
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "cleanperf"], check=True)
    return BUILD / "cleanperf"


def build_unit_tests() -> list[Path]:
    build_cleanperf()
    sources = (workloads.ROOT / "tests" / "unit").glob("*/test_*.c")
    targets = sorted(f"tests/unit/{source.stem}" for source in sources)
    subprocess.run(["ninja", "--quiet", "-C", BUILD, *targets], check=True)
    return [BUILD / target for target in targets]


def build_program(name: str | Path, flags: Sequence[str], cache: Path) -> Path:
    """As workloads.build, for C programs that run in the guest."""
    if (own := _OWN_PROGRAMS / f"{name}.c").is_file():
        name = own
    flags = [*(flags or workloads.DEFAULT_FLAGS), *_sysroot_flags(downloads.sysroot())]
    return workloads.build(name, flags, cache, _COMPILER)


def _is_native(kernel: str) -> bool:
    return downloads.KERNELS[kernel].architecture == "amd64"


def cleanperf_for(kernel: str) -> Path:
    if not _is_native(kernel):
        return build_cleanperf()
    return Path(os.environ.get("CLEANPERF", workloads.ROOT / "build" / "cleanperf")).resolve()


def program_for(kernel: str, name: str | Path, flags: Sequence[str]) -> Path:
    if _is_native(kernel):
        return workloads.build(name, flags, workloads.ROOT / "build" / "lab-programs")
    return build_program(name, flags, BUILD / "programs")
