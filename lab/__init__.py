"""Emulated machines: arm64 with a PMU that the kernel's real driver drives, and x86-64."""
