"""From a float OpenVINO graph to the same network in ONNX, so that each network is written once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

from sightword.vision.encoders.runtime import Graph, Node, fusion_of

# The first with LayerNormalization. The CUDA provider is slow to gain kernels for newer ones.
OPSET = 17
_IR_VERSION = 8
_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATIONS = frozenset({"FastGelu", "MultiHeadAttention"})
_ALIKE = {name: name for name in ("Add", "Greater", "Log", "Reshape")}
_ALIKE |= {"Divide": "Div", "Multiply": "Mul", "Select": "Where", "Subtract": "Sub"}


def translate(graph: Graph, floats: DTypeLike = np.float16) -> onnx.ModelProto:
    """Weights and activations are `floats`. Inputs and outputs keep their types, so pixels travel as bytes."""
    writer = _Writer(floats)
    for node in _needed(graph):
        writer.write(node)
    inputs = [_declared(_input_name(node), node) for node in graph.get_parameters()]
    outputs = [_declared(node.name, node) for node in graph.get_results()]
    return helper.make_model(
        helper.make_graph(writer.nodes, "encoder", inputs, outputs, list(writer.constants.values())),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)],
    )


def _sources(node: Node) -> list[str]:
    fusion = fusion_of(node)
    return fusion.inputs if fusion else [value.get_node().name for value in node.input_values()]


def _needed(graph: Graph) -> list[Node]:
    """In order, without the steps that a fused operation stands for."""
    wanted, nodes = {node.name for node in graph.get_results()}, []
    for node in reversed(graph.get_ordered_ops()):
        if node.name in wanted:
            wanted.update(_sources(node))
            nodes.append(node)
    return nodes[::-1]


def _input_name(parameter: Node) -> str:
    """Floats are cast before they take the parameter's own name."""
    return f"{parameter.name}.given" if parameter.get_output_element_type(0).is_real() else parameter.name


def _code(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, node: Node) -> onnx.ValueInfoProto:
    shape = [size.get_length() if size.is_static else "batch" for size in node.get_output_partial_shape(0)]
    return helper.make_tensor_value_info(name, _code(node.get_output_element_type(0).to_dtype()), shape)


class _Writer:
    """Each value is named after the node that it comes from."""

    def __init__(self, floats: DTypeLike) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self._floats = floats
        self._arrays: dict[str, NDArray[Any]] = {}  # a constant is written once its use shows which way round

    def write(self, node: Node) -> None:
        name, inputs, kind = node.name, _sources(node), node.get_type_name()
        if fusion := fusion_of(node):
            self._emit(fusion.operation, inputs, name, **fusion.attributes)
        elif kind == "Constant":
            self._arrays[name] = node.data.astype(self._floats) if node.data.dtype.kind == "f" else node.data
        elif kind == "Parameter":
            if node.get_output_element_type(0).is_real():
                self._emit("Cast", [_input_name(node)], name, to=_code(self._floats))
        elif kind == "Convert":
            self._emit("Cast", inputs, name, to=_code(self._floats))
        elif kind == "Result":
            self._emit("Cast", inputs, name, to=_code(np.float32))
        elif kind in _ALIKE:
            self._emit(_ALIKE[kind], inputs, name)
        elif kind in ("Concat", "Softmax"):
            self._emit(kind, inputs, name, axis=node.get_attributes()["axis"])
        elif kind == "GatherND":
            self._emit(kind, inputs, name, batch_dims=node.get_attributes()["batch_dims"])
        elif kind == "ReduceSum":
            self._emit(kind, inputs, name, keepdims=node.get_attributes()["keep_dims"])
        elif kind in ("ReduceMax", "ReduceMean"):
            axes = self._arrays[inputs[1]].tolist()
            self._emit(kind, inputs[:1], name, axes=axes, keepdims=node.get_attributes()["keep_dims"])
        elif kind == "TopK":  # the name is that of the places
            self._arrays[inputs[1]] = self._arrays[inputs[1]].reshape(1)
            self._emit(kind, inputs, f"{name}.values", name, axis=node.get_attributes()["axis"])
        elif kind == "Transpose":
            self._emit(kind, inputs[:1], name, perm=self._arrays[inputs[1]].tolist())
        elif kind == "Slice":
            data, starts, ends, steps, axes = inputs
            self._emit(kind, [data, starts, ends, axes, steps], name)
        elif kind == "MatMul":
            self._emit(kind, [self._factor(node, place, side) for place, side in enumerate("ab")], name)
        else:
            raise NotImplementedError(f"{kind} has no translation to ONNX.")

    def _factor(self, product: Node, place: int, side: str) -> str:
        """ONNX's product cannot transpose its factors."""
        source, name = _sources(product)[place], f"{product.name}.{side}"
        if not product.get_attributes()[f"transpose_{side}"]:
            return source
        if source in self._arrays:
            self._arrays[name] = self._arrays[source].swapaxes(-1, -2)
        else:
            *batch, rows, columns = range(len(product.get_input_partial_shape(place)))
            self._emit("Transpose", [source], name, perm=[*batch, columns, rows])
        return name

    def _emit(self, operation: str, inputs: Sequence[str], *outputs: str, **attributes: Any) -> None:
        for name in inputs:
            if name in self._arrays:
                self.constants[name] = numpy_helper.from_array(self._arrays[name], name)
        domain = _RUNTIME_DOMAIN if operation in _RUNTIME_OPERATIONS else ""
        self.nodes.append(helper.make_node(operation, inputs, outputs, outputs[-1], domain=domain, **attributes))
