"""What fp16 costs, without a GPU: the card's graphs on the CPU, with every operation's result rounded to fp16."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from PIL import Image

from benchmarks.harness import mixed_photos, parser, pixels
from sightword.models import weights
from sightword.models.encoders import PROFILES, Encoders
from sightword.settings import Settings
from sightword.vision.encoders import dinov2, siglip
from sightword.vision.encoders.cuda import onnx_runtime
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.encoders.runtime import Graph, Session
from sightword.vision.encoders.translation import translate


class Stepper:
    """A session for each node. In one session, the CPU provider would keep fp32 between nodes."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._constants = {each.name: each for each in model.graph.initializer}
        self._sessions = {}
        self.peak = 0.0

    def _session(self, node: onnx.NodeProto, feed: dict[str, np.ndarray]):
        if node.name not in self._sessions:
            inputs = [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
                for name, value in feed.items()
            ]
            constants = [self._constants[name] for name in node.input if name not in feed]
            outputs = [onnx.ValueInfoProto(name=name) for name in node.output]
            graph = helper.make_graph([node], "step", inputs, outputs, constants)
            step = helper.make_model(graph, ir_version=self._model.ir_version, opset_imports=self._model.opset_import)
            options = onnx_runtime().SessionOptions()
            options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
            self._sessions[node.name] = onnx_runtime().InferenceSession(
                step.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        return self._sessions[node.name]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        values = {each.name: value for each, value in zip(self._model.graph.input, inputs, strict=True)}
        for node in self._model.graph.node:
            feed = {name: values[name] for name in node.input if name in values}
            values.update(zip(node.output, self._session(node, feed).run(None, feed), strict=True))
            self.peak = max(self.peak, float(np.abs(values[node.output[0]].astype(np.float32)).max()))
        return values[self._model.graph.output[0].name]


def compare(name: str, graph: Graph, batches: Sequence[Sequence[np.ndarray]]) -> None:
    half, exact, cosines = Stepper(translate(graph)), Session(graph), []
    for batch in batches:
        ours, theirs = half(*batch), exact(*batch)[0]
        cosines.append((ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1))
    print(
        f"{name}, {len(batches)} photos: mean cosine {np.mean(cosines):.6f}, least {np.min(cosines):.6f}; "
        f"largest activation {half.peak:,.0f} of {np.finfo(np.float16).max:,.0f}",
        flush=True,
    )


def main() -> None:
    data: Path = parser(__doc__).parse_args().data
    photos = [pixels(path) for path in mixed_photos(data, 6)]
    photos += [np.full((224, 224, 3), grey, np.uint8) for grey in (0, 255)]  # flat areas draw the largest activations
    encoders = Encoders(Settings())
    checkpoint = encoders.checkpoint()
    tower = siglip.Tower(checkpoint.tensors, "vision_model", checkpoint.config.get("vision_config", {}))
    for profile, (size, merges) in PROFILES.items():
        squares = [[squash(Image.fromarray(photo), size)[None]] for photo in photos]
        compare(f"SigLIP 2, {profile}", siglip.image_graph(tower, size, merges), squares)
    checkpoint = encoders.checkpoint(weights.DINOV2)
    patches = list(map(dinov2.Patcher(checkpoint.tensors), photos))
    compare("DINOv2, each patch", dinov2.patch_graph(checkpoint.tensors, checkpoint.config), patches)


if __name__ == "__main__":
    main()
