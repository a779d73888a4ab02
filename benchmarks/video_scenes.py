"""Events caught and false incidents on real scenes, through the code of `train video` and `score video`.

python -m benchmarks.video_scenes [SCENE...]
"""

import csv
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.video_data import VIDEO, area_under_curve
from monitor.config.root import Config
from monitor.config.video import CameraConfig
from monitor.offline.video import Replayer, train_on
from monitor.processors.cameras.job import limit_threads
from monitor.sources.video.footage import Footage

SCENES, FPS = VIDEO / "scenes", 5
LATE, LINGER = 1, 5  # seconds for an incident to open, and to end


def labelled(scene: str, clip: str) -> list[dict]:
    with (SCENES / "events.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if (row["scene"], row["clip"]) == (scene, clip)]


def within(span: dict, frames: int, after: float = 0) -> np.ndarray:
    times = np.arange(frames) / FPS
    return (float(span["start"]) <= times) & (times < float(span["end"]) + after)


def lies_on(box, span: dict) -> bool:
    """A tenth of the box must."""
    if box is None:
        return False
    corners = np.array([box, [span[side] for side in ("left", "top", "right", "bottom")]], float)
    shared = (corners[:, 2:].min(0) - corners[:, :2].max(0)).clip(0)
    return shared.prod() >= 0.1 * (corners[0, 2:] - corners[0, :2]).prod()


def played(scene: str) -> list[tuple[list[dict], list[dict]]]:
    """For each test clip, the lines of `score video` and its labels."""
    config, settings = Config(), CameraConfig()
    normal, tests = (sorted((SCENES / scene / part).iterdir()) for part in ("normal", "test"))
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        train_on([(path.stem, Footage(path, FPS, 640)) for path in normal], config.video, settings, model, 0)
        replayer = Replayer(config, model)
        return [
            (
                [x.line(p.stem) for x in replayer.play(p.stem, settings, Footage(p, FPS, 640))],
                labelled(scene, p.stem),
            )
            for p in tests
        ]


def counted(clips) -> Counter:
    counts = Counter()
    for lines, spans in clips:
        firing = np.array([line["firing"] for line in lines])
        excused, busy = (
            np.any([np.zeros(len(lines), bool), *(within(span, len(lines), after) for span in spans)], 0)
            for after in (LATE, LINGER)
        )
        for span in (span for span in spans if span["what"] != "ignore"):
            alarms = np.flatnonzero(firing & within(span, len(lines), LATE))
            counts.update(events=1, caught=int(any(lies_on(lines[n]["box"], span) for n in alarms)))
        opened = np.diff(firing, prepend=False) & firing
        counts.update(false=(opened & ~excused).sum(), calm=(~busy).sum(), calm_firing=(firing & ~busy).sum())
    return counts


def frame_auc(clips) -> float:
    scores, odd = [], []
    for lines, spans in clips:
        for index, line in enumerate(lines):
            now = {span["what"] == "ignore" for span in spans if within(span, len(lines))[index]}
            if now != {True}:
                scores.append(line["score"])
                odd.append(bool(now))
    return area_under_curve(scores, odd) if 0 < sum(odd) < len(odd) else np.nan


def main(names: list[str]) -> None:
    limit_threads()
    scenes, total = {}, Counter()
    print("| Scene | Events caught | False incidents | Frame AUC |\n|---|---|---|---|")
    for name in names:
        scenes[name] = played(name)
        total.update(counts := counted(scenes[name]))
        cells = f"{counts['caught']} of {counts['events']}", counts["false"], f"{frame_auc(scenes[name]):.3f}"
        print(f"| {name} | {' | '.join(map(str, cells))} |".replace("nan", ""), flush=True)
    calm = (
        f"{total['calm_firing'] / max(1, total['calm']):.1%} of {total['calm'] / FPS / 60:.1f} calm minutes"
    )
    print(f"\n{total['caught']} of {total['events']} caught, {total['false']} false, firing for {calm}.")


if __name__ == "__main__":
    main(sys.argv[1:] or sorted(path.name for path in SCENES.iterdir() if path.is_dir()))
