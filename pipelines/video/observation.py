"""What the detector says about one frame."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.video.background import DeepLook, Floats
from pipelines.video.grid import CELLS, COLUMNS, LOOK, ROWS
from pipelines.video.mask import Cover

Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions
Features = NDArray[np.float16]

COLD = -1.0  # the least heat, which masked cells have
MOVES = 2.0  # working pixels a second
HOT, MOST_SPOTS = 0.5, 4


class Oddity(StrEnum):
    """What is odd about a thing."""

    KIND = "kind"
    PLACE = "place"
    MOVEMENT = "movement"
    STAYING = "staying"
    REMOVED = "removed"
    HOUR = "hour"


class Sighting(NamedTuple):
    """One thing in one frame. Without deep looks, hot spots stand in for things, all as number 0."""

    thing: int  # the same for as long as it is followed
    box: Box
    score: float
    oddity: Oddity | None = None
    standing: bool = False
    is_real: bool = False  # it has moved or been brought, and is no shade, weather or insect
    features: Floats | None = None
    is_scenery: bool = False  # from now on it is part of the empty scene


@dataclass(slots=True, eq=False)
class Observation:
    """Holds no pixels, and a few kilobytes of its own: neighbouring frames share their `appearance`."""

    time: float
    score: float | None  # 0 is an ordinary frame, and 1 is an outlier by default; None without a model
    velocity: Floats | None  # (CELLS, right and down), in working pixels a second
    appearance: Features  # (now and steady, CELLS, a look and its unrest)
    cover: Cover
    backbone: str
    sightings: list[Sighting] = field(default_factory=list)  # the oddest first
    things: list[Sighting] | None = None  # all that are followed, whatever the model; None if none can be
    cell_heat: Floats | None = None  # (ROWS, COLUMNS), where cells were judged in place of things
    motion_heat: Floats | None = None  # (CELLS), before anything is allowed for weather
    deep_look: DeepLook | None = None
    transformer: str = ""
    is_of_whole_frame: bool = False
    glitch: Box | None = None  # this part of the picture may be damaged

    @classmethod
    def of_whole_frame(cls, time: float, score: float) -> Self:
        """From a model that gives a frame one score, and has no more to say."""
        nothing = np.zeros((2, CELLS, LOOK + 1), np.float16), np.zeros(CELLS, np.uint8)
        return cls(
            time, score, None, *nothing, "", [Sighting(0, (0, 0, 1, 1), score)], is_of_whole_frame=True
        )

    @property
    def has_things(self) -> bool:
        """Whether its sightings are followed things, and not hot spots."""
        return bool(self.transformer) and self.cell_heat is None

    @property
    def has_traffic(self) -> bool:
        if self.has_things:
            return any(each.is_real and not each.standing for each in self.sightings)
        return self.velocity is not None and bool(np.abs(self.velocity).max() > MOVES)

    @property
    def looks(self) -> Features:
        """(now and steady, CELLS, LOOK)."""
        return self.appearance[..., :LOOK]

    @property
    def motion_usable(self) -> bool:
        """False for a stream's first frame, and on a feed too slow for motion."""
        return self.velocity is not None

    @property
    def box(self) -> Box | None:
        """Of the oddest thing. None at a score of 0."""
        return self.sightings[0].box if self.score and not self.is_of_whole_frame else None

    @property
    def heat(self) -> Floats | None:
        """(ROWS, COLUMNS), on the scale of the score."""
        if self.cell_heat is not None or self.score is None or self.is_of_whole_frame:
            return self.cell_heat
        heat = np.zeros(CELLS, np.float32)
        for sighting in reversed(self.sightings):
            heat[cells_in(sighting.box)] = sighting.score
        return heat.reshape(ROWS, COLUMNS)


def hot_spots(heat: Floats) -> list[Sighting]:
    """Each hot area: its hottest cell, with the cells joined to it that are nearly as hot."""
    spots: list[Sighting] = []
    while (peak := float(heat.max())) > (HOT if spots else 0) and len(spots) < MOST_SPOTS:
        row, column = divmod(int(heat.argmax()), COLUMNS)
        near_peak, warm = (heat >= peak - 0.3 * min(peak, 1)).astype(np.uint8), (heat > HOT).astype(np.uint8)
        left, top, width, height = cv2.floodFill(near_peak, None, (column, row), 2, flags=8)[3]
        (x0, x1), (y0, y1) = _extent(left, width, COLUMNS), _extent(top, height, ROWS)
        spots.append(Sighting(0, (x0, y0, x1, y1), peak))
        if peak <= HOT:
            break
        heat = np.where(cv2.floodFill(warm, None, (column, row), 2, flags=8)[1] == 2, COLD, heat)
    return spots


def cells_in(box: Box, margin: float = 0.0) -> NDArray[np.bool_]:
    """Those whose middles are in the box, or within `margin` cells and a half of it."""
    return _within(box, ROWS, COLUMNS, 1, margin)


def gap(one: Box, other: Box) -> float:
    """The distance between two boxes, which is negative where they overlap."""
    return max(one[0] - other[2], other[0] - one[2], one[1] - other[3], other[1] - one[3])


def grid_in(box: Box, rows: int, columns: int, margin: float) -> NDArray[np.bool_]:
    """`cells_in`, for a grid that does not overlap."""
    return _within(box, rows, columns, 0, margin)


def _within(box: Box, rows: int, columns: int, overlap: int, margin: float) -> NDArray[np.bool_]:
    def along(count: int, start: float, end: float) -> NDArray[np.bool_]:
        middles, reach = np.arange(count) + (1 + overlap) / 2, 0.5 + margin
        return (start * (count + overlap) - reach <= middles) & (middles <= end * (count + overlap) + reach)

    return np.outer(along(rows, box[1], box[3]), along(columns, box[0], box[2])).ravel()


def _extent(first: int, cells: int, among: int) -> tuple[float, float]:
    """Cells overlap, so the outer ones of a long run reach beyond the thing that warms them."""
    inset = 0.5 if cells > 2 else 0.0
    return (first + inset) / (among + 1), (first + cells + 1 - inset) / (among + 1)
