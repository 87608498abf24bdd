"""The memory that this process may use."""

from collections.abc import Iterator
from pathlib import Path

_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_memory_limit() -> int:
    """Return the machine's memory in bytes, or the limit of a container or batch job if that is lower."""
    import psutil

    return min([psutil.virtual_memory().total, *_iter_cgroup_limits()])


def _read_text_if_available(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape").strip()
    except OSError:
        return ""


def _iter_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's Linux control group (version 1 or 2) and its ancestors."""
    for line in _read_text_if_available(_CGROUP_MEMBERSHIP).splitlines():
        _, controllers, group_path = line.split(":", 2)
        if not controllers:
            mount_point, file_name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            mount_point, file_name = _CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may mount its own group at the root, while `group_path` is relative to the host's.
        group = Path(group_path.lstrip("/"))
        for directory in (group, *group.parents):
            if (limit := _read_text_if_available(mount_point / directory / file_name)).isdecimal():
                yield int(limit)
