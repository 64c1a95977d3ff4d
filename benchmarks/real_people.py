"""How right the default settings are on real people: gestures, the floor, gait, exercises and the pose model.

It needs ../shared/data, and for its last part the pose model. Name parts to run only those.
"""

from argparse import ArgumentParser
from importlib import import_module

PARTS = ("gestures", "motion", "pose")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    for part in parser.parse_args().parts or PARTS:
        for measure, result, target, is_met in import_module(f"real_{part}").rows():
            print(f"| {measure} | {result} | {target} | {'yes' if is_met else '**no**'} |", flush=True)


if __name__ == "__main__":
    main()
