"""Whether the frame detector's constants fit only the scenes that were in view when they were chosen.

python -m benchmarks.video_constants

Each constant is tried lower and higher. For each scene, the value that does best on the other scenes is
chosen, and that scene is then graded with it. Ped2 counts as one more scene.
"""

import sys
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.video_accuracy import auc
from benchmarks.video_data import VIDEO, as_sent, firing, observe, ped2_labels, sampled
from benchmarks.video_scenes import FPS, SCENES, counted, frame_auc, labelled
from monitor.processors.cameras.job import limit_threads
from pipelines.trigger import Level
from pipelines.video.detector import Detector
from pipelines.video.model import RELEASE
from pipelines.video.stream import Stream
from pipelines.video.training import train

FACTORS = 1.0, 0.75, 1.33  # the present value first, so that it wins a tie
SCORING = [
    "threshold",
    *(f"oddness.{name}" for name in ("KIND_RISES", "KIND_FALLS", "MOTION_FALLS", "MOST_ALONE", "SURER_BY")),
    *(f"oddness.{name}" for name in ("ODD_KIND", "PLACE_COUNTS_FROM", "ORDINARY_MOTION", "MOST_ADDED")),
    *(f"oddness.{name}" for name in ("STRANGE_STAY", "FAMILIAR_STAY", "CONTRAST", "SUSPECT")),
    *("empty_scene.FAINT", "empty_scene.CLEAR", "weather.BEYOND_SHADE", "tracking.FRAGMENT"),
    *("look_schedule.MOVING_WAIT", "kinds.UNIT", "deep_forest.PER_PATCH"),
]
TRAINING = ["kinds.LEAST_USUAL", "deep_forest.MOST_ALLOWANCE", "fitting.WIDEST_MOTION"]


class Grade(NamedTuple):
    counts: Counter
    auc: float

    @property
    def merit(self) -> float:
        """Incidents decide. Among equals, the AUC does."""
        return self.counts["caught"] - self.counts["false"] + np.nan_to_num(self.auc)


class Remembered:
    """The transformer, but a look is cut from an earlier one at that frame that covers it."""

    def __init__(self, transformer) -> None:
        self.hash, self._transformer, self._looks = transformer.hash, transformer, defaultdict(list)

    def __call__(self, looks) -> list:
        (look,) = looks
        earlier = self._looks[hash(look.image.tobytes()), look.context is None]
        if not (covering := [each for each in earlier if np.isin(look.chosen, each[0]).all()]):
            earlier += (covering := [(look.chosen, *self._transformer(looks)[0])])
        chosen, features, context = min(covering, key=lambda each: len(each[0]))
        return [
            (
                features[np.searchsorted(chosen, look.chosen)],
                context if look.context is None else look.context,
            )
        ]


class Quick(Detector):
    """For one scene's test clips: it remembers flow and deep looks, and skips what only learning needs."""

    def __init__(self) -> None:
        super().__init__("cpu")
        self._deep.transformer, self._flows = Remembered(self._deep.transformer), {}

    def _velocity(self, steps) -> torch.Tensor:
        if (pictures := tuple(step.picture for step in steps)) not in self._flows:
            self._flows[pictures] = super()._velocity(steps)
        return self._flows[pictures]

    def _take_looks(self, backbone, looks) -> None:
        pass


class Scene:
    def __init__(self, name: str, detector: Detector) -> None:
        folder, self._fps = (VIDEO / name, 10) if name == "ped2" else (SCENES / name, FPS)
        self._name, self._detector = name, Quick()
        normal, self._tests = (
            {path.stem: as_sent(path) for path in sorted((folder / part).iterdir())}
            for part in ("normal", "test")
        )
        self._sample = sampled(*(observe(detector, Stream(), clip, self._fps) for clip in normal.values()))
        self._model = cache(lambda _: train(self._sample))

    def grade(self, constant: str, factor: float) -> Grade:
        threshold = factor if constant == "threshold" else 1.0
        with changed(constant, factor):
            model = self._model((constant, factor) if constant in TRAINING else None)
            clips = [observe(self._detector, Stream(model=model), x, self._fps) for x in self._tests.values()]
        states = [firing(seen, Level(threshold, RELEASE * threshold)) for seen in clips]
        if self._name == "ped2":
            caught = sum(fires[odd].any() for fires, odd in zip(states, ped2_labels(), strict=True))
            false = sum(fires[: odd.argmax()].any() for fires, odd in zip(states, ped2_labels(), strict=True))
            return Grade(Counter(caught=caught, false=false), auc(x.score for seen in clips for x in seen))
        played = [
            (
                [{"score": x.score, "box": x.box, "firing": on} for x, on in zip(seen, fires, strict=True)],
                labelled(self._name, clip),
            )
            for clip, seen, fires in zip(self._tests, clips, states, strict=True)
        ]
        return Grade(counted(played), frame_auc(played))


def changed(constant: str, factor: float) -> ExitStack:
    """In its own module, and in those that import it."""
    module, _, name = constant.partition(".")
    stack, value = ExitStack(), name and getattr(sys.modules[f"pipelines.video.{module}"], name)
    for title, each in list(sys.modules.items()) if name else ():
        if title.startswith("pipelines.video.") and getattr(each, name, None) is value:
            stack.enter_context(patch.object(each, name, value * factor))
    return stack


def row(grades: dict[str, Grade]) -> str:
    scenes, ped2 = (
        sum((each.counts for name, each in grades.items() if name != "ped2"), Counter()),
        grades["ped2"],
    )
    cells = scenes["caught"], scenes["false"], f"{grades['avenue'].auc:.3f}", ped2.counts["caught"]
    return " | ".join(map(str, [*cells, f"{ped2.auc:.3f}"]))


@torch.no_grad()
def main() -> None:
    limit_threads()
    detector, tried = Detector("cpu"), defaultdict(dict)
    for name in [*sorted(path.name for path in SCENES.iterdir() if path.is_dir()), "ped2"]:
        scene = Scene(name, detector)
        present = scene.grade("threshold", 1.0)
        for constant in SCORING + TRAINING:
            tried[constant][name] = [present, *(scene.grade(constant, factor) for factor in FACTORS[1:])]
        print(name, "is done", file=sys.stderr)
    print(
        "| Constant | Best factor | Caught | False | Avenue AUC | Ped2 caught | Ped2 AUC |\n"
        + "|---" * 7
        + "|"
    )
    print(f"| All as they are | | {row({name: own[0] for name, own in tried['threshold'].items()})} |")
    for constant, grades in tried.items():
        merits = {name: np.array([grade.merit for grade in own]) for name, own in grades.items()}
        total = sum(merits.values())
        held_out = {name: own[int((total - merits[name]).round(6).argmax())] for name, own in grades.items()}
        print(f"| {constant} | {FACTORS[int(total.round(6).argmax())]} | {row(held_out)} |")


if __name__ == "__main__":
    main()
