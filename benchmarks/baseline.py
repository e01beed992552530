"""Re-creations of the usual pipeline: Pillow, then a `transformers` model in ONNX Runtime at fp32. They only embed."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

_session: Any = None


def export(weights: Path | None, target: Path) -> None:
    """The `transformers` image tower, as its users would export it. With no weights, a ViT-B/32 with random ones."""
    import torch
    from transformers import CLIPVisionConfig, CLIPVisionModel, SiglipVisionModel

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tower = (
                SiglipVisionModel.from_pretrained(weights)
                if weights
                else CLIPVisionModel(CLIPVisionConfig(patch_size=32))
            )

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            return self.tower(pixel_values=pixels).pooler_output

    example = (torch.zeros(2, 3, 224, 224),)
    shapes = ({0: torch.export.Dim("batch")},)
    torch.onnx.export(Pooled().eval(), example, target, input_names=["pixels"], dynamic_shapes=shapes, verbose=False)


def _load(model: Path, threads: int, ready: Any) -> None:
    global _session
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    _session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    _session.run(None, {"pixels": np.zeros((1, 3, 224, 224), np.float32)})
    ready.wait()


def _embed(paths: list[Path], reduced: bool) -> np.ndarray:
    opened = [Image.open(path) for path in paths]
    for image in opened if reduced else ():
        image.draft("RGB", (224, 224))
    pictures = [image.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR) for image in opened]
    pixels = np.stack(pictures).astype(np.float32).transpose(0, 3, 1, 2) / 127.5 - 1
    return _session.run(None, {"pixels": pixels})[0]


def rate(model: Path, paths: list[Path], reduced: bool, *, batch: int, processes: int, threads: int) -> float:
    """Images a second. The clock starts once every process has loaded the model and run it."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(processes, context, _load, (model, threads, context.Barrier(processes))) as pool:
        list(pool.map(time.sleep, [0] * processes))
        start = time.perf_counter()
        batches = [paths[first : first + batch] for first in range(0, len(paths), batch)]
        return sum(map(len, pool.map(partial(_embed, reduced=reduced), batches))) / (time.perf_counter() - start)
