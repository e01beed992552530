"""Private network and mount namespaces, where the system lets a user make them."""

import functools
import shutil
import subprocess

import pytest


@functools.cache
def _allowed(flags):
    return (
        bool(shutil.which("unshare")) and not subprocess.run(["unshare", flags, "true"], capture_output=True).returncode
    )


def inside(flags, script):
    """A command prefix: runs the shell `script` in new namespaces, with the command as "$@"."""
    if not _allowed(flags):
        pytest.skip(f"this system does not allow `unshare {flags}`")
    return ["unshare", flags, "sh", "-ec", script, "sh"]
