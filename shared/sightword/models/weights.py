"""Finding, downloading and mapping the encoders' checkpoints."""

import hashlib
import json
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sightword.errors import Conflict, Outage, Unavailable
from sightword.storage.files import replacing
from sightword.storage.objects import ObjectStore
from sightword.vision.arrays import Floats


class Published(NamedTuple):
    repository: str
    revision: str
    files: tuple[str, ...]
    size: str
    subfolder: str  # within SIGHTWORD_WEIGHTS
    telltale: str  # a tensor that it must have

    @property
    def in_store(self) -> str:
        return f"weights/{self.repository}/{self.revision}/"


SIGLIP = Published(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    ("config.json", "tokenizer.model", "model.safetensors"),
    *("1.5 GB", "", "logit_scale"),
)
DINOV2 = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    ("config.json", "model.safetensors"),
    *("88 MB", "dinov2-small", "embeddings.cls_token"),
)
EVERY = (SIGLIP, DINOV2)


class Checkpoint:
    """A folder of a published model's files. The tensors are mapped, so only those that are used get read."""

    def __init__(self, folder: Path, model: Published = SIGLIP) -> None:
        self.folder = folder
        self.model = model
        try:
            self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
            self.tokenizer = (folder / "tokenizer.model").read_bytes() if "tokenizer.model" in model.files else b""
            self.tensors = _map_tensors(folder / "model.safetensors")
            self.tensors[model.telltale]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Unavailable(
                f"{folder} does not hold the whole weights of {model.repository} ({error}). It needs "
                f"{', '.join(model.files)}; `sightword models fetch --out FOLDER` writes them."
            ) from None

    @property
    def logit_scale(self) -> float:
        return float(np.exp(self.tensors["logit_scale"].item()))

    @cached_property
    def fingerprint(self) -> str:
        """Tells checkpoints apart wherever they lie, from the start of each tensor: a full hash takes seconds."""
        digest = hashlib.sha256(self.tokenizer)
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{tensor.shape}".encode() + tensor.reshape(-1)[:64].tobytes())
        return digest.hexdigest()[:16]


def copy(checkpoints: list[Checkpoint], folder: Path, *, force: bool) -> None:
    """Laid out for SIGHTWORD_WEIGHTS."""
    files = {
        folder / each.model.subfolder / name: each.folder / name for each in checkpoints for name in each.model.files
    }
    if not force and (taken := [target for target in files if target.exists()]):
        raise Conflict(f"{taken[0]} exists. Pass --force to replace it.")
    for target, source in files.items():
        with replacing(target) as scratch:
            shutil.copyfile(source, scratch)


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


def find(named_folder: Path | None, model: Published = SIGLIP) -> Checkpoint | None:
    """The checkpoint if it is on this machine. Opens no connection."""
    if named_folder and (named_folder / model.subfolder).exists():
        return Checkpoint(named_folder / model.subfolder, model)
    # Importing the hub's download code would add a sixth of a second to every search.
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}", "snapshots", model.revision)
    is_cached = all((folder / name).exists() for name in model.files)
    if named_folder and not (is_cached and model.subfolder):
        return Checkpoint(named_folder / model.subfolder, model)  # which says what is missing
    return Checkpoint(folder, model) if is_cached else None


def from_store(objects: ObjectStore, model: Published) -> Checkpoint:
    """The checkpoint that was published to the object store. It is copied to this machine once."""
    try:
        paths = [objects.local_path(model.in_store + name) for name in model.files]
    except FileNotFoundError:
        raise Outage(
            "The weights are not in the object store yet. `sightword models publish` puts them there."
        ) from None
    return Checkpoint(paths[0].parent, model)


def publish(objects: ObjectStore, named_folder: Path | None) -> bool:
    """Put the checkpoints in the object store. If they are there already, nothing is downloaded: it returns False."""
    absent = [
        each for each in EVERY if {each.in_store + name for name in each.files} - set(objects.keys(each.in_store))
    ]
    for model in absent:
        folder = (find(named_folder, model) or download(model)).folder
        for name in model.files:
            with (folder / name).open("rb") as file:
                objects.put(model.in_store + name, file, os.fstat(file.fileno()).st_size)
    return bool(absent)


def download(model: Published = SIGLIP) -> Checkpoint:
    """Fetch the pinned revision into the hub client's cache, which shows its progress on standard error."""
    from huggingface_hub import constants, hf_hub_download

    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read by the hub's native downloader
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        paths = [hf_hub_download(model.repository, name, revision=model.revision, token=False) for name in model.files]
    except Exception as error:
        raise Unavailable(
            f"Could not download {model.repository} ({model.size}) from huggingface.co: {error}\n"
            "Try again, or run `sightword models fetch --out FOLDER` on a connected machine, "
            "copy the folder here, and set SIGHTWORD_WEIGHTS to it."
        ) from error
    return Checkpoint(Path(paths[0]).parent, model)
