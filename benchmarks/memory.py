"""Peak memory, on Linux."""

from pathlib import Path


def peak_mb() -> float:
    """Of this program alone. `getrusage` would start from the peak of the one that launched it."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def tree_mb(pid: int) -> float:
    """Of a process and all that it started, right now. Shared pages are counted once."""
    process = Path(f"/proc/{pid}")
    try:
        lines = (process / "smaps_rollup").read_text().splitlines()
        children = " ".join(own.read_text() for own in process.glob("task/*/children")).split()
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        return 0.0
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    return own + sum(tree_mb(int(child)) for child in children)
