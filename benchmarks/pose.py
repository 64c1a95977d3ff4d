"""How right and how quick the pose model is. It needs `kinectviz model fetch`, and ../shared/data for `real`."""

import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz import Joint
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline, pipeline_of
from kinectviz.sources.paced_sets import ReplayedSets
from kinectviz.sources.sink import Sink
from kinectviz.sources.skeletons.choice import open_with_skeletons
from kinectviz.tracking.pose.estimator import Estimator
from kinectviz.tracking.pose.files import read_model
from kinectviz.tracking.pose.networks import Networks

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))
from tests.tracking.pose.staging import SIX, hand_states, lifting, scored, staged, standing  # noqa: E402

DATA = ROOT.parent / "shared" / "data"
CAMERAS = ("depth", "depth,color", "color")


def real() -> None:
    for name in ("utd-wave", "utd-clap"):
        with kinectviz.open(DATA / name) as kinect, kinectviz.open(DATA / name, skeletons="model") as model:
            sets = list(model)
            score, claps = (
                scored(zip(sets, kinect, strict=True)),
                sum(e.kind == "clap" for f in sets for e in f.events),
            )
        print(f"{name}: {describe(score)}, {claps} claps")
    for name in ("tum-fr1-rpy", "azure-open3d"):
        for streams in CAMERAS:
            with kinectviz.open(DATA / name, skeletons="model", streams=streams) as source:
                print(f"{name}, {streams}: {sum(len(frames.bodies) for frames in source)} bodies")
    networks = Networks(read_model())
    for side in (224, 32):
        right = sum(true == read for _, true, read in hand_states(DATA / "hand-shapes", networks, side))
        print(f"hand-shapes at {side} pixels: {right} of 10")


def demo() -> None:
    for streams in CAMERAS:
        with (
            kinectviz.open("demo", streams="bodies,body_index") as truth,
            kinectviz.open("demo", skeletons="model", streams=streams) as model,
        ):
            score = scored(zip(model.clip(0, 60), truth.clip(0, 60), strict=True))
            print(f"demo, {streams}: {describe(score)}")
            if "depth" in streams:
                floors, true = np.array([model[number].floor for number in range(0, 1800, 60)]), truth[0].floor
                tilt = np.degrees(np.arcsin(np.linalg.norm(np.cross(floors[:, :3], true[:3]), axis=1))).max()
                print(
                    f"  floor: at worst {tilt:.2f} degrees and {np.abs(floors[:, 3] - true[3]).max() * 100:.1f} cm"
                )
                print(f"  body index: {np.median(score.overlaps):.1%} overlap")


def cost() -> None:
    """Over a minute, with the search for newcomers. The first second, which looks the room over, is left out."""
    networks = Networks(read_model())
    for streams in CAMERAS:
        estimator, bare, times, bare_times = Estimator(networks), networks._body, [], []
        with staged([standing(0, 2.5, lifting)]), kinectviz.open("demo", streams=streams) as source:
            for number in range(1830):
                frames, start = source[number], time.thread_time()
                assert len(estimator.estimate(frames).bodies.bodies) == 1
                times.append((time.thread_time() - start) * 1000)
                if number % 10 == 0:
                    start = time.thread_time()
                    bare.run(np.zeros((256, 256, 3), np.uint8))
                    bare_times.append((time.thread_time() - start) * 1000)
        print(
            f"one person, {streams}: median {np.median(times[30:]):.1f} ms, mean {np.mean(times[30:]):.1f} ms; "
            f"the body network alone, in the same run, {np.mean(bare_times):.1f} ms"
        )


class Watcher(Sink):
    def __init__(self) -> None:
        self.rows: list[tuple[float, int, bool, float]] = []

    def on_set(self, frames: kinectviz.FrameSet) -> None:
        height = frames.players[0].positions[Joint.HAND_RIGHT, 1] if frames.players else np.nan
        self.rows.append((time.perf_counter(), len(frames.players), bool(frames.bodies), height))


def live() -> None:
    """Six people, from frames that are made beforehand."""
    with staged(SIX), open_pipeline("demo", SourceOptions(streams="depth")) as pipeline:
        index = pipeline.stored()
        frames = [index.take.load(index.anchor, number) for number in range(400)]
    index.take.load = lambda stream, position: frames[position]
    device = open_with_skeletons(lambda _: ReplayedSets(index, loop=False), SourceOptions(skeletons="model"))
    with pipeline_of(device) as pipeline:
        pipeline.attach(watcher := Watcher())
        pipeline.start().run(12)
    times, players, paired, heights = np.array(watcher.rows[90:]).T
    print(
        f"six people, live: {(len(times) - 1) / (times[-1] - times[0]):.1f} sets a second, 99% within "
        f"{np.quantile(np.diff(times), 0.99) * 1000:.0f} ms of the last; "
        f"six players in {np.mean(players == 6):.0%}, "
        f"bodies of their own in {paired.mean():.0%}, a hand standing still in {np.mean(np.diff(heights) == 0):.0%}"
    )


def describe(score) -> str:
    found = len(score.errors) / (len(score.errors) + len(score.missed))
    return (
        f"found in {found:.1%}, median {score.median * 100:.1f} cm, "
        f"90% {np.quantile(score.errors, 0.9) * 100:.1f} cm, "
        f"{score.switches} id switches, sides swapped in {len(score.swapped)}, {len(score.invented)} more bodies"
    )


def main() -> None:
    parts = {part.__name__: part for part in (real, demo, cost, live)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
