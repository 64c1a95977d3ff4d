"""Runs a network with LiteRT, after rewriting its graph in memory so that it does less work."""

import math
from collections import defaultdict
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.tracking.pose.files import ModelFile
from kinectviz.util.extras import import_extra

_LEAST_WEIGHTS = 20_000
"""The fewest weights of a convolution that is run in 8 bits. The small early ones would lose accuracy."""
_LEAST_SIDE = 7
"""The least side of the output of a convolution that is run in 8 bits. The last ones would lose accuracy."""


class Network:
    """One network that takes a square RGB image. Several threads may run it at once, each on one core."""

    def __init__(self, file: ModelFile, side: int, output_sizes: Sequence[int], black: float = 0.0) -> None:
        """Loads a network, and raises an error unless its input is `side` pixels square and it has outputs of these
        sizes.

        Outputs are picked by size, because their order differs among Google's builds. A size that is given twice
        picks two outputs, in the file's order. `black` is the input value that the network expects for a black
        pixel.
        """
        self.side = side
        self._black = black
        self._litert = import_extra("ai_edge_litert.interpreter", "pose")
        try:
            probe = self._litert.Interpreter(model_content=file.data)  # which verifies the file
            shapes = [each["shape"].tolist() for each in probe.get_input_details()]
            offered = defaultdict[int, list[int]](list)
            for each in probe.get_output_details():
                offered[math.prod(each["shape"])].append(int(each["index"]))
            has_outputs = all(len(offered[size]) >= output_sizes.count(size) for size in output_sizes)
            if shapes != [[1, side, side, 3]] or not has_outputs:
                raise file.unusable("it is another kind of network")
            self._outputs = [offered[size].pop(0) for size in output_sizes]
            self._data = _optimized(file.data, self._outputs)
            self._idle = [self._new_interpreter()]
        except (ValueError, RuntimeError) as error:
            raise file.unusable("it is damaged") from error

    def run(self, image: U8Array) -> list[F32Array]:
        """Returns the network's outputs for an image, each flattened."""
        try:
            interpreter, entry = self._idle.pop()
        except IndexError:
            interpreter, entry = self._new_interpreter()
        self._fill(interpreter.tensor(entry)()[0], image)
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index).ravel() for index in self._outputs]
        self._idle.append((interpreter, entry))
        return outputs

    def _fill(self, levels: F32Array, image: U8Array) -> None:
        """Writes an image into `levels`, a view of the input tensor, scaling its values to the network's range. It
        is a separate method so that the view is gone afterward, as LiteRT will not run while one exists.
        """
        np.multiply(image, np.float32((1 - self._black) / 255), out=levels)
        if self._black:
            levels += np.float32(self._black)

    def _new_interpreter(self) -> tuple[Any, int]:
        interpreter = self._litert.Interpreter(model_content=self._data, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter, interpreter.get_input_details()[0]["index"]


def anchors(*grids: tuple[int, int]) -> F64Array:
    """Returns the (N, 2) places, from 0 to 1, to which a detector's rows of output are relative.

    Each grid is given as (the cells along its side, the rows for each cell).
    """
    return np.concatenate(
        [
            (np.indices((cells, cells))[::-1].reshape(2, -1).T.repeat(count, axis=0) + 0.5) / cells
            for cells, count in grids
        ]
    )


def _optimized(data: bytes, outputs: list[int]) -> bytes:
    """Returns a model file's bytes with its large convolutions quantized, and its needless layers removed."""
    schema = import_extra("ai_edge_litert.schema_py_generated", "pose")
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    _quantize(model, schema)
    _prune(model, outputs)
    builder = import_extra("flatbuffers", "pose").Builder(2 * len(data))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _prune(model: Any, outputs: list[int]) -> None:
    """Removes the layers that `outputs` do not need.

    LiteRT runs every layer, wanted or not, and the mask alone is over a third of the body network's work.
    """
    graph = model.subgraphs[0]
    needed = set(outputs)
    layers = []
    for layer in reversed(graph.operators):
        if needed.intersection(layer.outputs):
            needed.update(layer.inputs)
            layers.append(layer)
    graph.operators = layers[::-1]
    graph.outputs = outputs
    model.signatureDefs = None


def _quantize(model: Any, schema: ModuleType) -> None:
    """Gives the large convolutions 8-bit weights, which saves a quarter of the time."""
    graph = model.subgraphs[0]
    kinds = [max(each.builtinCode, each.deprecatedBuiltinCode) for each in model.operatorCodes]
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
