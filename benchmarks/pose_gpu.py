"""Times each of the pose model's networks as kinectviz runs it, on one core, and on LiteRT's GPU path.

python benchmarks/pose_gpu.py [--cpu]

A run includes handing over the image and reading back the outputs that kinectviz uses. `--cpu` gives LiteRT's
compiled model the processor, which checks this script on a machine without a GPU.
"""

import math
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.interpreter import Interpreter

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.tracking.pose.files import ModelFile, read_hand_model, read_model
from kinectviz.tracking.pose.runtime import Network

RUNS = 60
MASK_SIZE = 256 * 256
"""The size of the body network's mask, which is computed only on request."""

Run = Callable[[U8Array], list[F32Array]]


def compiled(file: ModelFile, sizes: Sequence[int], hardware: HardwareAccelerator) -> Run:
    """Returns a function that runs a network as a compiled model. `sizes` has the size of each output."""
    model = CompiledModel.from_buffer(file.data, hardware)
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)

    def run(image: U8Array) -> list[F32Array]:
        inputs[0].write(image[None] * np.float32(1 / 255))
        model.run_by_index(0, inputs, outputs)
        return [each.read(size, np.float32) for each, size in zip(outputs, sizes, strict=True) if size != MASK_SIZE]

    return run


def milliseconds(run: Run, image: U8Array) -> tuple[float, float]:
    """Returns the (median wall time, mean processor time) of a run."""
    began, times = time.process_time(), []
    for _ in range(RUNS):
        start = time.perf_counter()
        run(image)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times)), 1000 * (time.process_time() - began) / RUNS


def report(file: ModelFile, hardware: HardwareAccelerator) -> None:
    """Prints one network's row."""
    probe = Interpreter(model_content=file.data)
    side = int(probe.get_input_details()[0]["shape"][1])
    sizes = [int(math.prod(each["shape"])) for each in probe.get_output_details()]
    image = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    figures = []
    for load in (
        lambda: Network(file, side, [size for size in sizes if size != MASK_SIZE]).run,
        lambda: compiled(file, sizes, hardware),
    ):
        began = time.perf_counter()
        (run := load())(image)
        loading = 1000 * (time.perf_counter() - began)
        figures.append("{:.1f}; {:.1f}; {:.0f}".format(*milliseconds(run, image), loading))
    print(f"| {Path(file.name).stem} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    hardware = HardwareAccelerator.CPU if "--cpu" in sys.argv else HardwareAccelerator.GPU | HardwareAccelerator.CPU
    pose = read_model()
    print("| ms: wall; processor; loading | As kinectviz runs it | Compiled |")
    for file in (pose.body, *read_hand_model(), pose.detector):
        report(file, hardware)


if __name__ == "__main__":
    main()
