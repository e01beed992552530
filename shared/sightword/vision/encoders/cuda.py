"""Finding an NVIDIA card, and running ONNX graphs on it. Nothing here ever falls back to the CPU."""

import ctypes
import functools
import os
import sys
import threading
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightword.errors import Unavailable
from sightword.vision.arrays import Floats

CUDA = "CUDAExecutionProvider"
# Allowed for each process's CUDA context, weights and activations. An estimate, not a measurement.
PROCESS_BYTES = 1_500_000_000
_ADVICE = "See docs/gpu.md, or unset SIGHTWORD_DEVICE to use the CPU."


@dataclass(frozen=True)
class Card:
    name: str
    memory: int  # bytes
    software: str  # the versions that its results depend on
    provider: str = CUDA

    def __str__(self) -> str:
        return f"{self.name}, with {self.memory / 1e9:.0f} GB ({self.software})"

    @property
    def room(self) -> int:
        """How many processes may share it."""
        return self.memory // PROCESS_BYTES

    def session(self, model: str | bytes) -> "CardSession":
        """`model` is an ONNX file's path, or its contents."""
        return CardSession(model, self)

    def rehearse(self) -> None:
        """Run a small product, which takes the driver, CUDA's libraries and kernels that suit this card."""
        from onnx import parser

        product = """<ir_version: 8, opset_import: ["": 17]>
            square (float16[8, 8] x) => (float16[8, 8] y) { product = MatMul(x, x) y = Add(product, x) }"""
        self.session(parser.parse_model(product).SerializeToString())(np.ones((8, 8), np.float16))


def find_card() -> Card:
    """The first card that CUDA_VISIBLE_DEVICES leaves. The error names all that is missing."""
    faults = []
    try:
        name, memory, driver = _ask_driver()
    except LookupError as fault:
        faults.append(str(fault))
    try:
        runtime = _runtime_version()
    except LookupError as fault:
        faults.append(str(fault))
    if faults:
        raise Unavailable(f"SIGHTWORD_DEVICE is cuda, but {', and '.join(faults)}. {_ADVICE}")
    return Card(name, memory, f"a driver for CUDA {driver}, ONNX Runtime {runtime}")


def _ask_driver() -> tuple[str, int, str]:
    """Unlike a session, this takes none of the card's memory."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise LookupError("no GPU was found (there is no NVIDIA driver)") from None
    device, version, memory, name = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t(), ctypes.create_string_buffer(256)
    if status := (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    ):
        reason = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(reason))
        raise LookupError(f"no GPU was found (the driver says: {(reason.value or b'error %d' % status).decode()})")
    return name.value.decode(), memory.value, f"{version.value // 1000}.{version.value % 1000 // 10}"


def _runtime_version() -> str:
    try:
        import onnx  # noqa: F401

        runtime = onnx_runtime()
    except ImportError:
        raise LookupError("the `gpu` extra is not installed") from None
    if CUDA not in runtime.get_available_providers():
        raise LookupError("the `gpu` extra is not installed, or the package `onnxruntime` has overwritten it")
    return str(runtime.__version__)


def onnx_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
    import onnxruntime

    return onnxruntime


@functools.cache
def _load_libraries() -> None:
    """CUDA's wheels put their libraries where the loader does not look. Complaints are printed, not raised."""
    with redirect_stdout(sys.stderr):
        onnx_runtime().preload_dlls()


class CardSession:
    """Threads take turns, so there is one set of activations on the card. Those that wait leave the GIL free."""

    def __init__(self, model: str | bytes, card: Card) -> None:
        self._card = card
        self._turn = threading.Lock()
        runtime = onnx_runtime()
        options, settings = runtime.SessionOptions(), {}
        options.intra_op_num_threads = 1  # the cores are for decoding
        if card.provider == CUDA:
            _load_libraries()
            # If its CUDA provider does not load, the runtime only warns, and gives every node to the CPU.
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            settings = {"arena_extend_strategy": "kSameAsRequested"}  # by default it doubles, and the card is shared
        try:
            self._session = runtime.InferenceSession(
                model,
                options,
                providers=[(card.provider, settings)],
                enable_fallback=False,  # else an error, now or in a run, starts a new session on the CPU
                disabled_optimizers=["SkipLayerNormFusion"],  # its CUDA kernel has summed squares in fp16
            )
        except Exception as error:  # the runtime's errors have no base class of their own
            raise self._failure(error) from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        feed = dict(zip(self._inputs, map(np.ascontiguousarray, inputs), strict=True))
        try:
            with self._turn:
                outputs = self._session.run(None, feed)
        except Exception as error:
            raise self._failure(error) from error
        if not all(np.isfinite(output).all() for output in outputs):
            raise Unavailable(f"The encoder overflowed fp16 on {self._card.name}. {_ADVICE}")
        return outputs

    def _failure(self, error: Exception) -> Unavailable:
        return Unavailable(
            f"SIGHTWORD_DEVICE is cuda, but CUDA does not work on {self._card}. The driver may be too old, or the "
            f"card's memory full; fewer processes need less. {_ADVICE} The runtime says: {str(error).strip()}"
        )
