"""What tracking costs for each body."""

import time

import kinectviz


def main() -> None:
    with kinectviz.open("demo", streams="bodies") as source:
        sets = list(source.clip(0, 20))
    tracker = kinectviz.Tracker()
    start = time.thread_time()
    for frames in sets:
        tracker.track(frames)
    seconds = time.thread_time() - start
    print(f"tracking: {seconds / sum(len(frames.bodies) for frames in sets) * 1000:.2f} ms a body")


if __name__ == "__main__":
    main()
