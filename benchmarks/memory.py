"""Peak memory, on Linux."""

from pathlib import Path


def peak_mb() -> float:
    """Of this program alone. `getrusage` would start from the peak of the one that launched it."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6
