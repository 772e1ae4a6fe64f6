"""Runs exported networks on the CPU."""

import functools
import threading
from collections.abc import Iterable

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from leafscout.diagnosis.head import layers_of
from leafscout.diagnosis.networks import Graph
from leafscout.diagnosis.pixel_head import with_head
from leafscout.diagnosis.storage import verified
from leafscout.files import File

_compiling = threading.Lock()
# OpenVINO's first read of a tensor lets go of the GIL while it holds a C++ lock, so two at once would hang for ever.
_ = ov.Tensor(ov.Type.u8, [1]).data


def precision_for(graph: Graph, native: ov.Type) -> ov.Type:
    """Only bf16 and f32 have been validated. OpenVINO's own choice on ARM is f16, whose range a network can exceed."""
    return ov.Type.bf16 if native == ov.Type.bf16 and not graph.exact else ov.Type.f32


class Engine:
    """One compiled network, which several threads may call at once."""

    def __init__(self, graph: Graph, outputs: tuple[int | File, ...]) -> None:
        core = ov.Core()
        model = core.read_model(verified(graph.xml), verified(graph.bin))
        model.reshape([1, graph.size, graph.size, 3])
        results = [
            ops.result(with_head(model, layers_of(one))) if isinstance(one, File) else model.get_results()[one]
            for one in outputs
        ]
        precision = precision_for(graph, core.get_property("CPU", "INFERENCE_PRECISION_HINT"))
        settings = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": precision,
        }
        self.compiled = core.compile_model(ov.Model(results, model.get_parameters()), "CPU", settings)
        self.local = threading.local()

    def all_outputs(self, images: Iterable[np.ndarray]) -> list[np.ndarray]:
        """An array for each output, with a row for each image."""
        if not hasattr(self.local, "requests"):
            count = self.compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS") + 1
            self.local.requests = [self.compiled.create_infer_request() for _ in range(count)]
        requests = self.local.requests
        results: list[list[np.ndarray]] = []

        def collect() -> None:
            request = requests[len(results) % len(requests)]
            request.wait()
            results.append([tensor.data[0].copy() for tensor in request.output_tensors])

        started = 0
        try:
            for image in images:
                if started >= len(requests):
                    collect()
                request = requests[started % len(requests)]
                request.get_input_tensor().data[0] = image
                request.start_async()
                started += 1
        finally:
            while len(results) < started:
                collect()
        return [
            np.array([row[number] for row in results], np.float32).reshape(started, *output.shape[1:])
            for number, output in enumerate(self.compiled.outputs)
        ]

    def __call__(self, images: Iterable[np.ndarray]) -> np.ndarray:
        return self.all_outputs(images)[0]


_compiled = functools.lru_cache(maxsize=8)(Engine)


def engine(graph: Graph, *outputs: int | File) -> Engine:
    """Each output is one of the graph's, by its number, or that of a pixel head on it. By default, the first."""
    with _compiling:
        return _compiled(graph, outputs or (0,))
