"""Finding, downloading and mapping the encoder's checkpoint."""

import hashlib
import json
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sightword.errors import Conflict, Outage, Unavailable
from sightword.storage.files import replacing
from sightword.storage.objects import ObjectStore
from sightword.vision.arrays import Floats

REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
FILES = ("config.json", "tokenizer.model", "model.safetensors")
_IN_STORE = f"weights/{REPOSITORY}/{REVISION}/"


class Checkpoint:
    """A folder of `FILES`. The tensors are mapped, so only those that are used get read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
            self.tokenizer = (folder / "tokenizer.model").read_bytes()
            self.tensors = _map_tensors(folder / "model.safetensors")
            self.logit_scale = float(np.exp(self.tensors["logit_scale"].item()))
            self.logit_bias = float(self.tensors["logit_bias"].item())
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Unavailable(
                f"{folder} does not hold whole SigLIP 2 weights ({error}). It needs {', '.join(FILES)}; "
                "`sightword models fetch --out FOLDER` writes them."
            ) from None

    @cached_property
    def fingerprint(self) -> str:
        """Tells checkpoints apart wherever they lie, from the start of each tensor: a full hash takes seconds."""
        digest = hashlib.sha256(self.tokenizer)
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{tensor.shape}".encode() + tensor.reshape(-1)[:64].tobytes())
        return digest.hexdigest()[:16]

    def copy_to(self, folder: Path, *, force: bool) -> None:
        if not force and (taken := [name for name in FILES if (folder / name).exists()]):
            raise Conflict(f"{folder / taken[0]} exists. Pass --force to replace it.")
        for name in FILES:
            with replacing(folder / name) as scratch:
                shutil.copyfile(self.folder / name, scratch)


def _map_tensors(path: Path) -> dict[str, Floats]:
    """The safetensors library would copy each tensor; the format is a JSON index followed by raw arrays."""
    mapped = np.asarray(np.memmap(path, mode="c"))
    start = 8 + int(mapped[:8].view("<u8")[0])
    index = json.loads(mapped[8 : min(start, 2**24)].tobytes())
    index.pop("__metadata__", None)
    if any(entry["dtype"] != "F32" for entry in index.values()):
        raise ValueError("the tensors are not float32")
    return {
        name: mapped[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in index.items()
    }


def find(named_folder: Path | None) -> Checkpoint | None:
    """The checkpoint if it is on this machine. Opens no connection."""
    if named_folder:
        return Checkpoint(named_folder)
    # Importing the hub's download code would add a sixth of a second to every search.
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)
    return Checkpoint(folder) if all((folder / name).exists() for name in FILES) else None


def from_store(objects: ObjectStore) -> Checkpoint:
    """The checkpoint that was published to the object store. It is copied to this machine once."""
    try:
        paths = [objects.local_path(_IN_STORE + name) for name in FILES]
    except FileNotFoundError:
        raise Outage(
            "The weights are not in the object store yet. `sightword models publish` puts them there."
        ) from None
    return Checkpoint(paths[0].parent)


def publish(objects: ObjectStore, named_folder: Path | None) -> bool:
    """Put the checkpoint in the object store. If it is there already, nothing is downloaded, and this returns False."""
    if {_IN_STORE + name for name in FILES} <= set(objects.keys(_IN_STORE)):
        return False
    folder = (find(named_folder) or download()).folder
    for name in FILES:
        with (folder / name).open("rb") as file:
            objects.put(_IN_STORE + name, file, os.fstat(file.fileno()).st_size)
    return True


def download() -> Checkpoint:
    """Fetch the pinned revision into the hub client's cache, which shows its progress on standard error."""
    from huggingface_hub import constants, hf_hub_download

    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read by the hub's native downloader
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION, token=False) for name in FILES]
    except Exception as error:
        raise Unavailable(
            f"Could not download {REPOSITORY} (1.5 GB) from huggingface.co: {error}\n"
            "Try again, or run `sightword models fetch --out FOLDER` on a connected machine, "
            "copy the folder here, and set SIGHTWORD_WEIGHTS to it."
        ) from error
    return Checkpoint(Path(paths[0]).parent)
