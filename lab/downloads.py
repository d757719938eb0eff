"""Debian's arm64 libraries and its kernels, unpacked into a cache, not through the host's apt."""
import lzma
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from workloads import ROOT

CACHE = Path(os.environ.get("CLEANPERF_LAB", Path.home() / ".cache" / "cleanperf-lab")).resolve()


@dataclass(frozen=True)
class Kernel:
    package: str
    suite: str = ""  # Another than the host's.

    @property
    def architecture(self) -> str:
        return self.package.rsplit("-", 1)[1]


KERNELS = {
    "6.12": Kernel("linux-image-6.12-arm64"),
    "6.1": Kernel("linux-image-arm64"),
    "x86-5.10": Kernel("linux-image-amd64", "bullseye"),
    "x86-6.1": Kernel("linux-image-amd64"),
    "x86-6.12": Kernel("linux-image-6.12-amd64"),
    "x86-rt": Kernel("linux-image-rt-amd64"),
}

_GUEST_TOOLS = ["busybox-static", "linux-perf", "libcmocka-dev"]
# What a 9p mount needs, in load order. Those that a kernel has built in have no file.
_MODULES = (
    "virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci"
    " netfs fscache 9pnet 9pnet_virtio 9p"
).split()


class _Apt:
    """An apt with a temporary state of its own, in which nothing is installed."""

    def __init__(self, state: Path, architecture: str = "arm64", suite: str = "") -> None:
        self.state = state
        self.settings: dict[str, str | Path] = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Sandbox::User": "root",
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
        }
        if suite:
            keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
            source = f"deb [signed-by={keyring}] http://deb.debian.org/debian {suite} main\n"
            (state / "sources.list").write_text(source)
            self.settings["Dir::Etc::SourceList"] = state / "sources.list"
            self.settings["Dir::Etc::SourceParts"] = os.devnull
        for folder in ("lists", "archives"):
            (state / folder / "partial").mkdir(parents=True)
        (state / "status").touch()
        # A host may list sources that have no arm64 packages. A needed one fails later, by name.
        self.run("apt-get", "-qq", "update", check=False)

    def run(self, tool: str, *arguments: str, check: bool = True) -> str:
        command = [
            tool,
            *(f"-o{name}={value}" for name, value in self.settings.items()),
            *arguments,
        ]
        done = subprocess.run(command, cwd=self.state, check=check, stdout=subprocess.PIPE)
        return done.stdout.decode()

    def unpack_downloads(self, target: Path) -> None:
        for package in self.state.rglob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, target], check=True)


def _make_links_relative(root: Path) -> None:
    """Absolute links, such as libm.so, would point at the host's files."""
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def sysroot() -> Path:
    """The arm64 root that cleanperf is built against and that the guest runs from."""
    root = CACHE / "sysroot"
    packages = (ROOT / "scripts" / "packages" / "libraries").read_text().replace("?", "").split()
    packages += _GUEST_TOOLS
    stamp = root / "packages"
    if stamp.exists() and stamp.read_text().split() == packages:
        return root
    print(f"Downloading arm64 libraries into {root}", flush=True)
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as state:
        apt = _Apt(Path(state))
        apt.run("apt-get", "-qq", "install", "-d", "--no-install-recommends", *packages)
        apt.unpack_downloads(root)
    _make_links_relative(root)
    stamp.write_text("\n".join(packages))
    return root


def _keep_modules(unpacked: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for order, name in enumerate(_MODULES):
        for module in unpacked.rglob(f"{name}.ko*"):
            code = module.read_bytes()
            if module.suffix == ".xz":
                code = lzma.decompress(code)
            (target / f"{order:02}-{name}.ko").write_bytes(code)


def kernel(version: str) -> Path:
    """A folder with the kernel as `Image`, and its 9p modules in `modules`."""
    folder = CACHE / f"kernel-{version}"
    if (folder / "Image").exists():
        return folder
    print(f"Downloading Linux {version} into {folder}", flush=True)
    with tempfile.TemporaryDirectory() as state:
        chosen, unpacked = KERNELS[version], Path(state) / "unpacked"
        apt = _Apt(Path(state), chosen.architecture, chosen.suite)
        depends = apt.run("apt-cache", "depends", chosen.package)
        apt.run("apt-get", "-qq", "download", *re.findall(r"Depends: (linux-image\S+)", depends))
        apt.unpack_downloads(unpacked)
        _keep_modules(unpacked, folder / "modules")
        shutil.move(next(unpacked.glob("boot/vmlinuz-*")), folder / "Image")
    return folder
