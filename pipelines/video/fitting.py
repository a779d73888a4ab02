"""Fits a camera's three forests to a set of segments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Generator, Tensor

from pipelines.video.baseline import usual_speed, usual_spread
from pipelines.video.cell_forests import LookWeights, MotionWeights, departures, look_rows, motion_rows
from pipelines.video.grid import CELLS, LOOK
from pipelines.video.growing import grow
from pipelines.video.model import CameraModel
from pipelines.video.sample import Segment

ROWS = 3000  # cells that one forest learns from
REPLAY_ROWS = 500  # of which a model keeps this many
MOTION_FLOOR, LOOK_FLOOR = 0.5, 0.8  # the least deviation of a leaf, in what is usual for the cell
WIDEST_MOTION = 0.7  # or the leaf of the few fastest things would stretch to take in much faster ones
RARITY = 2.0  # ranks the rare end of normal motion above the common one
UNSCALED = torch.tensor([0.0, 1.0])


@dataclass(frozen=True)
class Fitter:
    """What all fits of one training share. Each gives its weights, and the rows that it learned."""

    watched: Tensor
    backgrounds: Tensor
    ancestor: CameraModel | None
    random: Generator

    def motion(self, segments: Sequence[Segment]) -> tuple[MotionWeights, Tensor]:
        own = velocities(segments)
        speed = usual_speed(own.square().sum(-1).sqrt())
        if self.ancestor:
            speed = speed.maximum(self.ancestor.motion.speed)
        rows = self._mix(motion_rows(own, speed), 0, 2)
        forest = grow(rows, MOTION_FLOOR, RARITY, self.random, WIDEST_MOTION)
        return MotionWeights(speed, forest.packed(), UNSCALED), rows

    def look(self, segments: Sequence[Segment]) -> tuple[LookWeights, list[Tensor]]:
        departed = departures(appearances(segments), self.backgrounds)
        spread = usual_spread(departed)
        if self.ancestor:
            spread = spread.maximum(self.ancestor.look.spread)
        now, steady = look_rows(departed, spread, self.watched).unbind(1)
        rows = [self._mix(now, 1, LOOK), self._mix(steady, 2, LOOK)]
        forests = torch.stack([grow(part, LOOK_FLOOR, 0.0, self.random).packed() for part in rows])
        return LookWeights(self.backgrounds, spread, forests, UNSCALED), rows

    def _mix(self, cells: Tensor, forest: int, active: int) -> Tensor:
        """Rows in random order. Most cells show nothing, so those whose `active` columns do are preferred."""
        rows = cells[:, self.watched].flatten(0, 1)
        activity = rows[:, :active].norm(dim=1)
        rows = rows[
            torch.multinomial(activity + activity.mean() / 3 + 1e-6, ROWS, True, generator=self.random)
        ]
        if self.ancestor:
            rows = torch.cat([rows, self.ancestor.replay_rows[forest].repeat(ROWS // REPLAY_ROWS, 1)])
        return rows[torch.randperm(len(rows), generator=self.random)]


def velocities(segments: Sequence[Segment]) -> Tensor:
    """(frames, CELLS, 2), starting with one frame at rest: stillness is never odd."""
    rest = np.zeros((1, CELLS, 2), np.float16)
    return torch.from_numpy(np.concatenate([rest, *(segment.velocities for segment in segments)])).float()


def appearances(segments: Sequence[Segment]) -> Tensor:
    stacked = np.array([segment.appearance for segment in segments], np.float32)
    return torch.from_numpy(stacked.reshape(len(segments), 2, CELLS, LOOK + 1))
