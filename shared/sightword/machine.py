"""What this process may use of the machine."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

NETWORK_FILE_SYSTEMS = frozenset(
    {"9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "gcsfuse", "glusterfs", "gpfs", "juicefs"}
    | {"lustre", "nfs", "nfs4", "rclone", "s3fs", "smb3", "smbfs", "sshfs", "vboxsf", "webdav"}
)


def usable_cores(root: Path = Path("/")) -> int:
    """The cores in the affinity mask, cut down to the tightest CPU quota of any enclosing cgroup."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # v1, v2
        leaf = Path(group.lstrip("/"))
        for level in (leaf, *leaf.parents):
            files = [root / "sys/fs/cgroup" / controllers / level / name for name in names]
            if os.access(files[0], os.R_OK):
                quota, period = " ".join(file.read_text() for file in files).split()
                if quota.isdigit():
                    yield int(quota) / int(period)


def network_file_system(path: Path) -> str | None:
    """The kind of network file system that holds `path`, or None on a local disk."""
    path = path.resolve()
    if path.drive.startswith("\\\\"):  # Windows resolves a mapped drive to its share
        return "smb"
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    kind = nearest.fstype.removeprefix("fuse.") if nearest else ""
    return kind if kind in NETWORK_FILE_SYSTEMS else None
