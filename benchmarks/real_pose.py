"""How right the pose model is on real people. It needs `kinectviz model fetch` and ../shared/data."""

import sys
import time
from argparse import ArgumentParser
from functools import cache
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz.tracking.pose.files import read_model
from kinectviz.tracking.pose.networks import Networks

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))
from tests.tracking.pose import real  # noqa: E402
from tests.tracking.pose.staging import LIMBS, lifting, staged, standing  # noqa: E402

DATA = ROOT.parent / "shared" / "data"
CAMERAS = ("depth,color", "color", "depth")
NO_TARGET = "none"
Row = tuple[str, str, str, bool]


def _clips() -> tuple[Path, ...]:
    return (*sorted((DATA / "utd-actions" / "with-depth").iterdir()), DATA / "utd-wave", DATA / "utd-clap")


@cache
def _both_ways(networks: Networks, paths: tuple[Path, ...], streams: str) -> dict[str, list[real.Track]]:
    live = []
    for path in paths:
        with kinectviz.open(path, streams=streams) as source:
            live.append(real.Track.of(real.as_if_live(networks, source)))
    return {"file": [real.from_file(path, skeletons="model") for path in paths], "live": live}


def _pooled(measure, tracks: list[real.Track], references: list[real.Track]) -> np.ndarray:
    return np.concatenate([measure(*pair) for pair in zip(tracks, references, strict=True)])


def depth(networks: Networks) -> list[Row]:
    """Eleven clips of UTD-MHAD, against the Kinect's own joints."""
    paths = _clips()
    kinect, table = [real.from_file(path) for path in paths], []
    in_step = [each.delayed(real.KINECT_LEAD) for each in kinect]
    for way, tracks in _both_ways(networks, paths, "depth").items():
        jitters = np.concatenate([each.jitters for each in tracks]) * 1000
        jitter, variations = np.nanmedian(jitters), [each.limb_variation for each in tracks]
        squats = max(each for each, path in zip(variations, paths, strict=True) if path.name.startswith("a27"))
        far, far_in_step = real.far_share(tracks, kinect), real.far_share(tracks, in_step)
        error, error_in_step = (np.nanmedian(_pooled(real.Track.errors, tracks, to)) for to in (kinect, in_step))
        tracked = np.concatenate([each.tracked[:, LIMBS] for each in tracks]).mean()
        table += [
            (f"Jitter, {way}", f"{jitter:.1f} mm (mean {np.nanmean(jitters):.0f})", "10 mm", jitter <= 10),
            (
                f"Variation of limb length, {way}",
                f"{np.mean(variations):.1%}; {squats:.1%} in squats",
                "5%",
                max(np.mean(variations), squats) <= 0.05,
            ),
            (
                f"Joints over 20 cm off and marked tracked, {way}",
                f"{far:.1%} ({far_in_step:.1%} with the Kinect in step); {tracked:.0%} are tracked",
                "1%",
                far <= 0.01,
            ),
            (
                f"Median error, {way}",
                f"{error * 100:.1f} cm ({error_in_step * 100:.1f} with the Kinect in step)",
                "5 cm",
                error <= 0.05,
            ),
        ]
    return [(f"Pose model: {name[0].lower()}{name[1:]}", *rest) for name, *rest in table]


def quick(networks: Networks) -> list[Row]:
    """What steadying does to fast movements in the same clips, and how far the Kinect is out of step."""
    paths, raws, hits, table = _clips(), [], [[], [], [], []], []
    for path in paths:
        with kinectviz.open(path) as source:
            sets = list(source)
        raws.append(real.unsteadied(networks, sets))
        for later, each in enumerate(hits):
            each += real.hands_on_the_body(sets, later)
    raw, kinect = real.joined(raws), real.joined([real.from_file(path).delayed(real.KINECT_LEAD) for path in paths])
    for way, tracks in _both_ways(networks, paths, "depth").items():
        lag, kept = (each(real.joined(tracks), raw, kinect) for each in (real.lag, real.speed_kept))
        claps = real.claps(tracks[-1], 30)
        result = f"{lag:.1f} frames behind, at {kept:.0%} of their speed; {claps} of 3 claps in a quick run"
        table.append(
            (f"Pose model: fast hands after steadying, {way}", result, "1 frame; 3 claps", lag <= 1 and claps == 3)
        )
    shares = ", ".join(f"{np.mean(each):.0%}" for each in hits)
    return [
        *table,
        ("The Kinect's fast hands that lie on the body 0, 1, 2 and 3 depth frames later", shares, NO_TARGET, True),
    ]


def people(networks: Networks) -> list[Row]:
    """Who is found in four-people-rgbd, and how soon if they appear while the others are being followed."""
    counts = []
    for streams in CAMERAS:
        with kinectviz.open(DATA / "four-people-rgbd", skeletons="model", streams=streams) as source:
            counts.append(len(source[0].bodies))
    waits = [
        max(
            real.newcomer_seconds(networks, real.four_people(DATA, streams), *columns, arrival)
            for columns in ((0.26, 0.42), (0.6, 0.8))
            for arrival in (7, 14)
        )
        for streams in CAMERAS
    ]
    return [
        (
            "People found in four-people-rgbd",
            "{} of 4; {} from color alone, {} from depth alone".format(*counts),
            "4",
            counts[0] == 4 == max(counts),
        ),
        (
            "A newcomer is found within",
            "{:.2f} s; {:.2f} from color alone, {:.2f} from depth alone".format(*waits),
            "0.3 s",
            max(waits) <= 0.3,
        ),
    ]


def color(networks: Networks) -> list[Row]:
    """Each video of four-views alone, against points that are triangulated from all four."""
    folder, table = DATA / "four-views", []
    references, miss = real.triangulated(networks, folder)
    for way, tracks in _both_ways(networks, tuple(sorted(folder.glob("*.mp4"))), "color").items():
        shapes, bends = (_pooled(each, tracks, references) for each in (real.shape_errors, real.bend_errors))
        ratios = _pooled(lambda *pair: np.divide(*(each.positions[:, 0, 2] for each in pair)), tracks, references)
        jitter = np.nanmedian(np.concatenate([each.jitters for each in tracks]))
        result = (
            f"shape {np.nanmedian(shapes) * 100:.1f} cm (90%: {np.nanquantile(shapes, 0.9) * 100:.1f}), "
            f"elbows and knees {np.nanmedian(bends):.0f} degrees, distance {np.nanmedian(abs(ratios - 1)):.0%}, "
            f"limb length {np.mean([each.limb_variation for each in tracks]):.1%}, jitter {jitter * 1000:.0f} mm, "
            f"{np.mean([each.tracked[:, LIMBS] for each in tracks]):.0%} tracked"
        )
        name = f"From color, {way}, against a model-labelled reference (its rays miss by {miss * 100:.1f} cm)"
        table.append((name, result, NO_TARGET, True))
    return table


def cost(networks: Networks) -> list[Row]:
    """CPU time over ten seconds of the demo, with the search for newcomers but not the first look around."""
    means = []
    for streams in CAMERAS:
        with staged([standing(0, 2.5, lifting)]), kinectviz.open("demo", streams=streams) as source:
            held, times = [], []
            estimates = real.as_if_live(networks, iter(held.pop, None))
            for number in range(330):
                held.append(source[number])
                start = time.thread_time()
                assert len(next(estimates)) == 1
                times.append(time.thread_time() - start)
        means.append(np.mean(times[30:]) * 1000)
    result = "{:.1f} ms; {:.1f} from color alone, {:.1f} from depth alone".format(*means)
    return [("One person's cost, of one core", result, "20 ms", max(means) <= 20)]


PARTS = {part.__name__: part for part in (depth, quick, people, color, cost)}


def rows(parts=tuple(PARTS)) -> list[Row]:
    """Returns each measure with its result, its target and whether that is met."""
    networks = Networks(read_model())
    return [(*texts, bool(is_met)) for name in parts for *texts, is_met in PARTS[name](networks)]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    for measure, result, target, is_met in rows(parser.parse_args().parts or PARTS):
        print(f"{measure}: {result} (target: {target}{'' if is_met else ', NOT MET'})")


if __name__ == "__main__":
    main()
