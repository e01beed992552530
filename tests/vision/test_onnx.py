"""The graphs and sessions that a card runs, here on ONNX Runtime's CPU provider."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest

from sightword.errors import Unavailable
from sightword.models import weights
from sightword.models.cache import Cache
from sightword.models.graphs import ON_CARD, ImageGraphs, PatchGraphs
from sightword.vision.arrays import unit
from sightword.vision.encoders import cuda, dinov2, siglip
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.encoders.runtime import Session, ops, ov
from sightword.vision.encoders.translation import translate
from tests.support import tiny_encoder
from tests.support.pictures import draw

PROCESSOR = cuda.Card("the processor", 0, "any", "CPUExecutionProvider")
PICTURES = [draw(seed) for seed in range(5)]


def image_network(folder, merges=()):
    checkpoint = weights.find(folder)
    tower = siglip.Tower(checkpoint.tensors, "vision_model", checkpoint.config["vision_config"])
    return siglip.image_graph(tower, 224, merges), [np.stack([squash(picture, 224) for picture in PICTURES])]


def merging_network(folder):
    return image_network(folder, ((0, 30), (1, 12)))


def patch_network(folder):
    checkpoint = weights.find(folder, weights.DINOV2)
    inputs = dinov2.Patcher(checkpoint.tensors)(np.asarray(PICTURES[0]))
    return dinov2.patch_graph(checkpoint.tensors, checkpoint.config), inputs


@pytest.mark.parametrize("network", [image_network, merging_network, patch_network])
@pytest.mark.parametrize(("floats", "tolerance"), [(np.float32, 1e-4), (np.float16, 0.02)])
def test_a_translation_computes_what_its_graph_does(tiny, monkeypatch, network, floats, tolerance):
    monkeypatch.setattr(siglip, "quick_gelu", siglip.gelu)  # both become one operation, which is the exact form
    graph, inputs = network(tiny["weights"])
    model = translate(graph, floats)
    onnx.checker.check_model(model)
    [found], [expected] = PROCESSOR.session(model.SerializeToString())(*inputs), Session(graph)(*inputs)
    assert found.dtype == np.float32
    assert found == pytest.approx(expected, abs=tolerance)


def test_norms_gelus_and_attention_are_whole_operations_and_weights_are_halves(tiny):
    graph = translate(image_network(tiny["weights"])[0]).graph
    counts, layers = Counter(node.op_type for node in graph.node), tiny_encoder.LAYERS
    assert (counts["MultiHeadAttention"], counts["FastGelu"]) == (layers, layers + 1)
    assert (counts["LayerNormalization"], counts["Mul"]) == (2 * layers + 2, 0)
    assert {each.data_type for each in graph.initializer} == {onnx.TensorProto.FLOAT16, onnx.TensorProto.INT64}
    assert graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8


def test_an_operation_without_a_translation_is_named():
    x = ops.parameter([1, 4], np.float32)
    with pytest.raises(NotImplementedError, match="Sinh"):
        translate(ov.Model([ops.sinh(x)], [x]))


@pytest.mark.parametrize("size", [224, 160])
def test_threads_share_an_encoder_whose_vectors_mix_with_the_cpus(tiny, tmp_path, size):
    graphs = ImageGraphs(weights.find(tiny["weights"]), size, (), Cache(tmp_path), 1, PROCESSOR)
    trial = graphs.choose("auto")
    assert (trial.arithmetic, trial.least_cosine > 0.9999) == (ON_CARD, True)
    squares, encode = [squash(picture, size) for picture in PICTURES], graphs.encoder(ON_CARD, batch=4)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda count: encode(squares[:count]), range(1, 6)))
    expected = graphs.encoder("fp32")(squares)
    for vectors in found:
        assert vectors == pytest.approx(expected[: len(vectors)], abs=2e-3)


def test_patch_features_agree_with_the_cpus_and_a_damaged_translation_is_made_again(tiny, tmp_path):
    graphs = PatchGraphs(weights.find(tiny["weights"], weights.DINOV2), Cache(tmp_path), 1, PROCESSOR)
    arithmetic = graphs.choose("auto").arithmetic
    [file] = tmp_path.glob("*.onnx")
    file.write_bytes(file.read_bytes()[:5000])
    upright = np.asarray(PICTURES[0].resize((200, 300)))
    found, expected = (unit(np.concatenate(graphs.encoder(each)(upright))) for each in (arithmetic, "fp32"))
    assert (found * expected).sum(axis=1).min() > 0.9999


@pytest.mark.parametrize(("gain", "complaint"), [(3e-8, "cosine to fp32 falls"), (3e4, "overflowed fp16")])
def test_weights_beyond_the_range_of_fp16_are_refused(tiny, tmp_path, gain, complaint):
    checkpoint = weights.find(tiny["weights"], weights.DINOV2)
    checkpoint.tensors["layernorm.weight"][:] = gain  # mapped copy-on-write
    checkpoint.tensors["layernorm.bias"][:] = 0
    with pytest.raises(Unavailable, match=complaint):
        PatchGraphs(checkpoint, Cache(tmp_path), 1, PROCESSOR).choose("auto")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_runtime_whose_cuda_does_not_load_is_an_error_and_not_the_cpu():
    if cuda.CUDA in cuda.onnx_runtime().get_available_providers():
        pytest.skip("it takes the CPU build of the runtime")
    PROCESSOR.rehearse()
    with pytest.raises(Unavailable, match="CUDA does not work"):
        replace(PROCESSOR, provider=cuda.CUDA).rehearse()
