"""Rewrites a network's graph, in memory, so that it does less work."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.util.extras import import_extra

_LEAST_WEIGHTS, _LEAST_SIDE = 20_000, 7
"""Of a convolution that is run in 8 bits. The small early ones and the last ones would lose accuracy."""


def lightened(data: bytes, outputs: list[int]) -> bytes:
    schema = import_extra("ai_edge_litert.schema_py_generated", "pose")
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    _quantize(model, schema)
    _prune(model, outputs)
    builder = import_extra("flatbuffers", "pose").Builder(2 * len(data))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _prune(model: Any, outputs: list[int]) -> None:
    """LiteRT runs every layer, wanted or not, and the mask alone is over a third of the body network's work."""
    graph, needed, layers = model.subgraphs[0], set(outputs), []
    for layer in reversed(graph.operators):
        if needed.intersection(layer.outputs):
            needed.update(layer.inputs)
            layers.append(layer)
    graph.operators, graph.outputs, model.signatureDefs = layers[::-1], outputs, None


def _quantize(model: Any, schema: ModuleType) -> None:
    """Gives the large convolutions 8-bit weights, which saves a quarter of the time."""
    graph, kinds = (
        model.subgraphs[0],
        [max(each.builtinCode, each.deprecatedBuiltinCode) for each in model.operatorCodes],
    )
    # Google's files keep their weights as half floats, each behind a layer that widens it.
    stored = {
        layer.outputs[0]: halves.view(np.float16).reshape(tensor.shape)
        for layer in graph.operators
        if kinds[layer.opcodeIndex] == schema.BuiltinOperator.DEQUANTIZE
        and (tensor := graph.tensors[layer.inputs[0]]).type == schema.TensorType.FLOAT16
        and (halves := model.buffers[tensor.buffer].data) is not None
    }

    def constant(values: NDArray[Any], kind: int, scaling: object = None) -> int:
        model.buffers.append(schema.BufferT(values.ravel().view(np.uint8)))
        graph.tensors.append(schema.TensorT(values.shape, kind, len(model.buffers) - 1, quantization=scaling))
        return len(graph.tensors) - 1

    for layer in graph.operators:
        if kinds[layer.opcodeIndex] != schema.BuiltinOperator.CONV_2D or not stored.keys() >= set(layer.inputs[1:]):
            continue
        weights, bias = (stored[each].astype(np.float32) for each in layer.inputs[1:])
        if weights.size >= _LEAST_WEIGHTS and graph.tensors[layer.outputs[0]].shape[1] >= _LEAST_SIDE:
            steps = np.abs(weights).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-9) / 127
            scaling = schema.QuantizationParametersT(scale=steps.ravel(), zeroPoint=np.zeros(len(steps), np.int64))
            layer.inputs = [
                layer.inputs[0],
                constant(np.rint(weights / steps).astype(np.int8), schema.TensorType.INT8, scaling),
                constant(bias, schema.TensorType.FLOAT32),
            ]
