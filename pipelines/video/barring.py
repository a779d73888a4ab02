"""The one rule of what a camera learns: all of a sound frame, but for what is odd or was called normal.

Whatever slips in is never odd again, so the rule does not rely on an incident having opened, nor on a thing
having been followed without a break.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pipelines.video.background import grown
from pipelines.video.grid import CELLS, PATCH_COLUMNS, PATCH_ROWS, PATCHES
from pipelines.video.kinds import Kinds
from pipelines.video.observation import Box, Features, Observation, Sighting, cells_in, grid_in
from pipelines.video.oddness import SURELY_ODD

DOUBTFUL = 0.3  # a score
LEAST_PATCHES = 4  # fewer can be the network's noise
AFTER = 3.0  # seconds for which something odd may still be in view


class Barring:
    """It notes each frame as it comes, and is asked about it some seconds later."""

    def __init__(self) -> None:
        self._barred: deque[tuple[float, Sighting]] = deque()
        self._odd_at = self._accepted_at = -math.inf
        self._appearance: Features | None = None  # of the last frame that was learned

    def note(
        self, seen: Observation, barred: Sequence[Sighting], has_accepted: bool, kinds: Kinds | None
    ) -> None:
        """`barred` things are in an incident, or were called normal. What `has_accepted` is to be learned."""
        self._barred.extend((seen.time, sighting) for sighting in barred)
        if seen.glitch:
            self._barred.append((seen.time, Sighting(0, seen.glitch, 0.0)))
        cells, patches = _above(seen, kinds, SURELY_ODD)
        # To a camera that has learned only an empty scene, its usual visitors are as odd as any.
        is_odd = (cells.any() or patches.sum() >= LEAST_PATCHES) and (not kinds or kinds.forest.knows_things)
        if is_odd or any(not each.standing for each in barred):
            self._odd_at = seen.time
        if has_accepted:
            self._accepted_at = seen.time

    def learnable(self, seen: Observation, kinds: Kinds | None) -> Observation:
        while self._barred and self._barred[0][0] < seen.time - 1:
            self._barred.popleft()
        cells, patches = np.zeros(CELLS, bool), np.zeros(PATCHES, bool)
        if self._accepted_at < seen.time - AFTER < self._odd_at:
            cells, patches = _above(seen, kinds, DOUBTFUL)
            patches = grown(patches)
        for box in self._boxes(seen):
            cells |= cells_in(box, margin=1)
            patches |= grid_in(box, PATCH_ROWS, PATCH_COLUMNS, margin=1)
        seen = replace(
            seen, deep_look=seen.deep_look and seen.deep_look.only(~patches[seen.deep_look.patches])
        )
        if cells.any() and seen.velocity is not None:
            seen.velocity = seen.velocity * ~cells[:, None]
        if cells.any() and self._appearance is not None:
            seen.appearance = np.where(cells[:, None], self._appearance, seen.appearance)
        self._appearance = seen.appearance
        return seen

    def _boxes(self, seen: Observation) -> Iterable[Box]:
        things = {each.thing for _, each in self._barred}
        boxes = {each.box for time, each in self._barred if each.standing or abs(time - seen.time) < 1}
        for each in seen.sightings:
            is_barred = each.thing in things and (each.thing or each.score > DOUBTFUL)
            # A standing thing may take a minute to become an incident.
            if is_barred or (each.standing and each.score > DOUBTFUL):
                boxes.add(each.box)
        return boxes


def _above(
    seen: Observation, kinds: Kinds | None, score: float
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells whose motion, and the patches whose look, is above this score."""
    patches = np.zeros(PATCHES, bool)
    if kinds and (look := seen.deep_look):
        patches[look.patches] = look.interest > kinds.distance(score)
    return np.zeros(CELLS, bool) if seen.motion_heat is None else seen.motion_heat > score, patches
