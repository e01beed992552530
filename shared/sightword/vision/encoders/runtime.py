"""OpenVINO, imported so that it cannot report home, and the running of its graphs."""

import functools
import json
import queue
import sys
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sightword.vision.arrays import Floats

# Importing OpenVINO imports its model converter, which sends a usage event. OpenVINO does without
# a converter that cannot be imported, and so do we.
_CONVERTER = "openvino.tools.ovc"
_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

if _blocked:
    del sys.modules[_CONVERTER]

# The first use of `Tensor.data` releases the GIL inside a C++ static initialiser: two threads there deadlock.
_ = ov.Tensor(ov.Type.f32, [1]).data

__all__ = ["Compiled", "Graph", "Node", "Session", "core", "floats", "fused", "integers", "ops", "ov", "processor"]

Node = Any
Graph = Any


@functools.cache
def core() -> Any:
    return ov.Core()


def processor() -> tuple[str, list[str]]:
    """The CPU's name, and the number formats that the runtime computes in natively."""
    return (
        core().get_property("CPU", "FULL_DEVICE_NAME").strip(),
        core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
    )


def floats(values: ArrayLike) -> Node:
    """A constant that shares the array's memory, so that mapped weights are not copied."""
    return ops.constant(np.ascontiguousarray(values, dtype=np.float32), shared_memory=True)


def integers(*values: int) -> Node:
    return ops.constant(np.array(values, dtype=np.int64))


class Fusion(NamedTuple):
    operation: str
    inputs: list[str]  # the nodes' names
    attributes: dict[str, Any]


def fused(node: Node, operation: str, *inputs: Node, **attributes: float) -> Node:
    """Note that the steps from `inputs` to `node` are one ONNX operation. OpenVINO takes no notice.

    On a GPU that is one kernel, which is safe in fp16. Step by step, squares and exponentials would overflow.
    """
    node.rt_info["fusion"] = json.dumps(Fusion(operation, [each.name for each in inputs], attributes))
    return node


def fusion_of(node: Node) -> Fusion | None:
    return Fusion(*json.loads(node.rt_info["fusion"].astype(str))) if "fusion" in node.rt_info else None


class Compiled(Protocol):
    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        """Run a graph, on whatever device. Any thread may call it."""


class Session:
    """A compiled graph. Up to `streams` threads run it at once, sharing its weights and `threads` cores."""

    def __init__(self, graph: Graph, *, floats: str = "f32", threads: int = 1, streams: int = 1) -> None:
        options = {
            "INFERENCE_PRECISION_HINT": floats,
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": streams,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,  # two pinned processes would both pick the first cores
        }
        compiled = core().compile_model(graph, "CPU", options)
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()  # making one takes milliseconds
        for _ in range(streams):
            self._requests.put(compiled.create_infer_request())

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        request = self._requests.get()
        try:
            request.start_async(list(inputs))  # unlike infer(), this takes whichever stream is free
            request.wait()
            return [tensor.data.copy() for tensor in request.output_tensors]
        finally:
            self._requests.put(request)
