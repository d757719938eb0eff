"""Builds cleanperf and runs one shell command in a guest, in the current folder."""
import argparse
import sys
from pathlib import Path

from lab import cross, downloads, guest


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lab run", description=__doc__)
    parser.add_argument("--kernel", choices=downloads.KERNELS, default="6.12")
    parser.add_argument("--cpus", type=int, default=1, help="counts are exact only with 1")
    parser.add_argument(
        "--program",
        action="append",
        default=[],
        metavar="NAME",
        help="also put this workload, test program or C file on the guest's PATH",
    )
    parser.add_argument("command")
    options = parser.parse_args()

    cleanperf, here = cross.cleanperf_for(options.kernel), Path.cwd()
    with guest.boot(options.kernel, cleanperf, here, options.cpus) as machine:
        for name in options.program:
            source = Path(name).resolve() if Path(name).is_file() else name
            machine.install(cross.program_for(options.kernel, source, []))
        done = machine.run(options.command)
    sys.stdout.write(done.stdout)
    sys.stderr.write(done.stderr)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
