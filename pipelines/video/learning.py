"""Which footage a camera learns from, and when it is trained again. Times are seconds of footage."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pipelines.video import self_test
from pipelines.video.barring import Barring
from pipelines.video.detector import Detector
from pipelines.video.mask import Polygon
from pipelines.video.model import CameraModel
from pipelines.video.observation import Observation, Sighting
from pipelines.video.picture import Picture
from pipelines.video.sample import MOTION_EVERY, Sample
from pipelines.video.sample_parts import pack_part, restore_parts
from pipelines.video.training import train

NEW_SCENE_TAKES = 60.0  # or `learn_for`, if that is less
HELD_FOR, HELD_AT_FIRST = 10.0, 3.0  # the cause of an incident or a fault is in view before it is known
RETRAIN_WITHIN = 6 * 3600.0
REFINE_EVERY = 600.0
PARTS = 10  # in which the first footage is stored


class Learner:
    def __init__(self, learn_for: float, model: CameraModel | None = None) -> None:
        self.learn_for, self.model = learn_for, model
        self.learned = 0.0  # all the footage behind `model`
        self.unlearned = 0.0  # the footage since, of which a restart keeps only this count
        self.parts: list[bytes] = []  # the sample so far, while there is no model to keep it in
        self._sample = Sample(ancestor=model)
        self._wanted_at = math.inf  # a length of the sample
        self._stored_to = 0.0
        self._held: deque[Observation] = deque()
        self._barring = Barring()
        self._clip: deque[tuple[float, Picture]] = deque(maxlen=self_test.FRAMES)
        self._scores: list[tuple[float, float]] = []

    @property
    def new_scene_takes(self) -> float:
        return min(NEW_SCENE_TAKES, self.learn_for)

    @property
    def progress(self) -> float:
        return 1.0 if self.model else min(0.99, self._sample.seconds / self.learn_for)

    @property
    def is_due(self) -> bool:
        return self._wants_training() and len(self._clip) == self_test.FRAMES

    def take(
        self, seen: Observation, picture: Picture, barred: Sequence[Sighting], has_accepted: bool
    ) -> None:
        """Frames are held for a while, so that a thing is also kept out of those before it was barred."""
        time, held, kinds = seen.time, self._held, self.model.kinds if self.model else None
        self._barring.note(seen, barred, has_accepted, kinds)
        if not held or seen.deep_look or time - held[-1].time >= MOTION_EVERY:
            held.append(seen)
        while time - held[0].time >= (HELD_FOR if self.model else HELD_AT_FIRST):
            self._learn(self._barring.learnable(held.popleft(), kinds))
        is_spaced = not self._clip or time - self._clip[-1][0] >= self_test.EVERY
        if is_spaced and self._wants_training(within=HELD_AT_FIRST):
            self._clip.append((time, picture))

    def skip(self) -> None:
        """This frame is not sound, so neither may be those just before it."""
        self._held.clear()
        self._clip.clear()

    def end_replay(self) -> None:
        """The next one's times begin anew."""
        self._barring = Barring()

    def shed_footage(self) -> None:
        """What the model learned from it is kept, in the next model too."""
        self._sample, self._wanted_at, self._barring = Sample(ancestor=self.model), math.inf, Barring()
        self.parts, self._stored_to = [], 0.0
        self.skip()

    def hurry(self, seconds: float) -> None:
        """The scene has changed: train once the sample has so much more footage."""
        if self.model:
            self._wanted_at = min(
                self._wanted_at, max(self._sample.seconds + seconds, self.new_scene_takes / 2)
            )

    def resume(self, parts: list[bytes]) -> None:
        """Carries on with the `parts` that another learner had."""
        self._sample, self.parts = restore_parts(parts), parts
        self.unlearned = self._stored_to = self._sample.seconds

    def training(self, detector: Detector, mask: Sequence[Polygon]) -> Callable[[], CameraModel]:
        """To be run on any thread. It gives the model to use from then on."""
        self.learned, self.unlearned, self._wanted_at = self.learned + self.unlearned, 0.0, math.inf
        clip, self._clip = list(self._clip), deque(maxlen=self_test.FRAMES)
        return partial(_best_model, self._sample.snapshot(), self.model, detector.twin(), clip, mask)

    def install(self, model: CameraModel) -> None:
        """Live scores count on, unless the score has changed its meaning."""
        if self.model and bool(self.model.kinds) == bool(model.kinds):
            model = replace(model, peaks=self.model.peaks)
        self.model, self.parts = model, []

    def refine(self, time: float, score: float, threshold: float) -> None:
        """Adds a live score to the calibration, which replaces the model every few minutes."""
        self._scores.append((time, score))
        if self.model and not 0 <= time - self._scores[0][0] < REFINE_EVERY:
            (times, scores), self._scores = zip(*self._scores, strict=True), []
            self.model = self.model.refined(times, scores, threshold)

    def _wants_training(self, within: float = 0.0) -> bool:
        """A young model is trained again whenever its footage has doubled, and so is one that can improve."""
        sample, model = self._sample, self.model
        is_lacking = model is None or not model.sees or (sample.deep.surveys and not model.kinds)
        wait = self.learn_for if is_lacking else max(self.learn_for, min(self.learned, RETRAIN_WITHIN))
        if model is None and self.learn_for >= HELD_FOR:
            within += HELD_AT_FIRST  # the footage that is held counts, as the self-test's
        seconds = sample.seconds + within
        return (self.unlearned + within >= wait and seconds >= self.learn_for) or seconds >= self._wanted_at

    def _learn(self, observation: Observation) -> None:
        before = self._sample.seconds
        self._sample.add(observation)
        self.unlearned += max(0.0, self._sample.seconds - before)
        if self.model is None and self._sample.seconds - self._stored_to >= max(self.learn_for / PARTS, 10):
            self.parts = [*self.parts, pack_part(self._sample, self._stored_to)][-2 * PARTS :]
            self._stored_to = self._sample.seconds


def _best_model(
    sample: Sample,
    current: CameraModel | None,
    detector: Detector,
    clip: self_test.Clip,
    mask: Sequence[Polygon],
) -> CameraModel:
    """A model that fails its test does not replace one that passes it on the same footage."""
    new = self_test.tested(train(sample, previous=current), detector, clip, mask)
    if new.sees or current is None:
        return new
    current = self_test.tested(current, detector, clip, mask)
    return current if current.sees else new
