"""Scores frames of any mix of cameras in batches, through the same code on every device."""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from pipelines.device import Batches, choose_device
from pipelines.errors import BadInput
from pipelines.video.appearance import Backbone, now_and_steady
from pipelines.video.cell_forests import (
    LookWeights,
    MotionWeights,
    look_distances,
    look_heat,
    motion_distances,
    motion_heat,
)
from pipelines.video.deep_looks import DeepLooks
from pipelines.video.grid import COLUMNS, ROWS
from pipelines.video.model import CameraModel
from pipelines.video.motion import motion
from pipelines.video.observation import COLD, Observation, hot_spots
from pipelines.video.picture import Picture
from pipelines.video.stream import STEADY_LOOKS, Look, Step, Stream
from pipelines.video.transformer import Transformer

NEW_VIEW_ALLOWS = 1.0  # of heat, since usual things may go faster in it, and in new directions

StreamFrame = tuple[Stream, float, Picture]
Resident = tuple[MotionWeights, LookWeights]


class Detector:
    """For one thread at a time. It keeps nothing about a camera: that is in the camera's `Stream`.

    `weights` is a folder from `oddwatch weights`; without one they come from the model hub. Where the
    transformer's cannot be had, cells are judged in place of things, and `missing` says why.
    """

    def __init__(
        self, device: str = "auto", weights: str | Path | None = None, *, may_lack_weights: bool = False
    ) -> None:
        self.device = choose_device(device)
        self.missing: str | None = None
        self._folder = Path(weights) if weights else None
        self._backbone: Backbone | None = None
        self._deep: DeepLooks | None = None
        self._batches = Batches(self.device)
        self._resident: WeakKeyDictionary[CameraModel, Resident] = WeakKeyDictionary()
        self.load()
        if not (self.can_learn or may_lack_weights):
            raise BadInput(self.missing)

    def load(self) -> None:
        """Reads the weights that it still lacks. Another thread may do this while it scores."""
        try:
            self._backbone = self._backbone or Backbone(self._folder, self.device)
            self._deep = self._deep or DeepLooks(Transformer(self._folder, self.device), self.device)
            self.missing = None
        except BadInput as reason:
            self.missing = str(reason)

    @property
    def can_learn(self) -> bool:
        """With no weights at all, it can only score motion under a model that it is given."""
        return self._backbone is not None

    def twin(self) -> "Detector":
        """One for another thread, which shares the weights."""
        twin = copy.copy(self)
        twin._resident = WeakKeyDictionary()
        twin._deep = self._deep and DeepLooks(self._deep.transformer, self.device)
        return twin

    def check(self, model: CameraModel) -> None:
        """Refuse a model that was trained on the features of other weights."""
        other_backbone = self._backbone and model.backbone != self._backbone.hash
        if other_backbone or (
            self._deep and model.kinds and model.kinds.transformer != self._deep.transformer.hash
        ):
            raise BadInput("the camera model was trained with other backbone weights: train it again")

    @torch.no_grad()
    def score(self, batch: Iterable[StreamFrame]) -> list[Observation]:
        """One observation for each frame. A camera's frames must be in order; times are in seconds."""
        frames, backbone, deep = list(batch), self._backbone, self._deep
        for model in filter(None, {stream.model for stream, _, _ in frames}):
            self.check(model)
        steps = [stream.advance(time, picture) for stream, time, picture in frames]
        self._measure_motion([step for step in steps if step.pair])
        if deep:
            deep.follow(steps)
        if backbone:
            by_cells = [step for step in steps if step.model and not step.by_things]
            looks = dict.fromkeys(step.look for step in steps)
            self._take_looks(backbone, [look for look in looks if look.pixels is not None])
            self._judge_looks(by_cells)
        hashes = backbone.hash if backbone else "", deep.transformer.hash if deep else ""
        return [_observation(step, *hashes) for step in steps]

    def _take_looks(self, backbone: Backbone, looks: list[Look]) -> None:
        def now(part: Sequence[Look]) -> Tensor:
            return backbone(self._batches.load(look.pixels for look in part)).half()

        for look, features in self._batches.map(now, looks):
            look.now = features
        for look, appearance in self._batches.map(self._appearance, looks):
            look.appearance, look.pixels, look.earlier = appearance, None, ()

    def _measure_motion(self, steps: list[Step]) -> None:
        for step, velocity in self._batches.map(self._velocity, steps):
            step.velocity = step.stream.smooth(step, velocity)
        judged = [step for step in steps if step.model and step.model.knows_motion]
        for step, heat in self._batches.map(self._motion_heat, judged):
            step.motion_heat = heat if step.stream.knows_view else heat - NEW_VIEW_ALLOWS

    def _judge_looks(self, steps: list[Step]) -> None:
        stale = {step.look: step for step in steps if step.look.model is not step.model}
        for step, heat in self._batches.map(self._look_heat, list(stale.values())):
            step.look.heat, step.look.model = heat, step.model

    def _appearance(self, looks: Sequence[Look]) -> Tensor:
        settled = [len(look.earlier) == STEADY_LOOKS - 1 for look in looks]
        runs = [x for look in looks for x in (look, *look.earlier, *[look] * STEADY_LOOKS)[:STEADY_LOOKS]]
        recent = self._batches.load((look.now for look in runs), STEADY_LOOKS)
        moves = self._batches.load((look.velocity for look in runs), STEADY_LOOKS)
        return now_and_steady(recent.float(), moves, torch.tensor(settled, device=self.device)).half()

    def _velocity(self, steps: Sequence[Step]) -> Tensor:
        pairs = self._batches.load((grey for step in steps for grey in step.pair), 2)
        spans = torch.tensor([step.span for step in steps], device=self.device)
        return motion(pairs.float()) / spans[:, None, None]

    def _look_heat(self, steps: Sequence[Step]) -> Tensor:
        weights = LookWeights(*self._stacked(steps, 1))
        watched = self._batches.load(step.stream.watched for step in steps)
        appearance = self._batches.load(step.look.appearance for step in steps).float()
        return look_heat(look_distances(weights, appearance, watched), weights.scale).where(watched, COLD)

    def _motion_heat(self, steps: Sequence[Step]) -> Tensor:
        weights = MotionWeights(*self._stacked(steps, 0))
        for speed, step in zip(weights.speed, steps, strict=True):
            if not step.stream.knows_view:  # what was usual anywhere may now be so everywhere
                speed.fill_(speed.max())
        velocity = self._batches.load(step.velocity for step in steps)
        heat = motion_heat(motion_distances(weights, velocity), weights.scale)
        return heat.where(self._batches.load(step.stream.watched for step in steps), COLD)

    def _stacked(self, steps: Sequence[Step], part: int) -> list[Tensor]:
        """The motion or look weights of each step's model, so that all cameras share one product."""
        weights = [self._weights(step.model)[part] for step in steps if step.model]
        return [torch.stack(tensors) for tensors in zip(*weights, strict=True)]

    def _weights(self, model: CameraModel) -> Resident:
        if (weights := self._resident.get(model)) is None:
            weights = self._resident[model] = (
                MotionWeights(*(tensor.to(self.device) for tensor in model.motion)),
                LookWeights(*(tensor.to(self.device) for tensor in model.look)),
            )
        return weights


def _observation(step: Step, backbone: str, transformer: str) -> Observation:
    seen = Observation(step.time, None, step.velocity, step.look.appearance, step.stream.mask.cover, backbone)
    seen.deep_look, seen.transformer, seen.glitch = step.deep_look, transformer, step.glitch
    seen.motion_heat = step.motion_heat
    seen.sightings = sorted(step.sightings, key=lambda sighting: -sighting.score)
    seen.things = seen.sightings if step.judge else None
    if step.model and not step.by_things:
        heat = step.look.heat if step.motion_heat is None else np.maximum(step.look.heat, step.motion_heat)
        seen.cell_heat = heat.reshape(ROWS, COLUMNS)
        seen.sightings = hot_spots(seen.cell_heat)
    if step.model:
        seen.score = seen.sightings[0].score if seen.sightings else 0.0
    return seen
