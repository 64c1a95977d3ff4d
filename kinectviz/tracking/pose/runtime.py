"""Runs a network with LiteRT."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.tracking.pose.files import ModelFile
from kinectviz.tracking.pose.quantize import lightened
from kinectviz.util.extras import import_extra


class Network:
    """Takes one square RGB image. Threads may run it at once, each on one core."""

    def __init__(self, file: ModelFile, side: int, output_sizes: Sequence[int], black: float = 0.0) -> None:
        """Outputs are known by their sizes, which unlike their order are the same in all of Google's builds."""
        self.side, self._black = side, black
        self._litert = import_extra("ai_edge_litert.interpreter", "pose")
        try:
            probe = self._litert.Interpreter(model_content=file.data)  # which verifies the file
            shapes = [each["shape"].tolist() for each in probe.get_input_details()]
            offered = {math.prod(each["shape"]): int(each["index"]) for each in probe.get_output_details()[::-1]}
            if shapes != [[1, side, side, 3]] or not offered.keys() >= set(output_sizes):
                raise file.unusable("it is another kind of network")
            self._outputs = [offered[size] for size in output_sizes]
            self._data = lightened(file.data, self._outputs)
            self._idle = [self._new_interpreter()]
        except (ValueError, RuntimeError) as error:
            raise file.unusable("it is damaged") from error

    def run(self, image: U8Array) -> list[F32Array]:
        """The outputs, flat."""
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
        """In place. LiteRT refuses to run while a view of its input is alive, so none outlasts this call."""
        np.multiply(image, np.float32((1 - self._black) / 255), out=levels)
        if self._black:
            levels += np.float32(self._black)

    def _new_interpreter(self) -> tuple[Any, int]:
        interpreter = self._litert.Interpreter(model_content=self._data, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter, interpreter.get_input_details()[0]["index"]
