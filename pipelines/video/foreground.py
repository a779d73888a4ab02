"""Which dots of the picture differ from the empty scene, and which of those stand still. Pixels only.

This is cheap and runs on every frame. It chooses where to look; the deep look decides what is there.
Colours are logarithms, so that dark on dark counts as much as light on light.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.video.grid import COLUMNS, DOT_COLUMNS, DOT_ROWS, DOTS, PATCH_COLUMNS, PATCH_ROWS, ROWS
from pipelines.video.picture import Pixels

Dots = NDArray[Any]  # (DOT_ROWS, DOT_COLUMNS), or that by BGR

LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 12)  # the 12 keeps noise in the dark small
LEAST_CHANGE, MOST_TOLERANCE = 0.1, 0.45
NOISES = 4.0  # a change is this many times the dot's median noise
FOLLOW = 10.0  # seconds in which the empty scene follows slow changes, such as daylight
SWITCH = 0.2  # in log colour, from one frame to the next
STANDS_AFTER = 2.0
HIDDEN_FOR = 3.0  # seconds for which passers-by may hide a standing thing


def _nearest(dots: int, places: int, overlap: int) -> NDArray[np.intp]:
    return (
        ((np.arange(dots) + 0.5) * (places + overlap) / dots - overlap / 2)
        .clip(0, places - 1)
        .astype(np.intp)
    )


# For each dot, the number of its patch, and of the cell whose middle is nearest.
PATCH_OF, CELL_OF = (
    np.add.outer(_nearest(DOT_ROWS, rows, overlap) * columns, _nearest(DOT_COLUMNS, columns, overlap)).ravel()
    for rows, columns, overlap in ((PATCH_ROWS, PATCH_COLUMNS, 0), (ROWS, COLUMNS, 1))
)


class Foreground:
    def __init__(self, time: float, working: Pixels) -> None:
        self._seen = self.colours = _dots(working)  # of the last frame, in the light of the first
        self.moving: Dots = np.zeros((DOT_ROWS, DOT_COLUMNS), bool)
        self.standing = self.stirring = self.holding = self.moving
        self._watched: Dots = ~self.moving
        self.since = np.full(self.moving.shape, time)  # when each dot took the colour that it holds
        self._empty, self._held = self.colours.copy(), self.colours.copy()
        self._patience = np.zeros(self.moving.shape, np.float32)  # seconds that a held colour has left
        self._noise = np.full(self.moving.shape, LEAST_CHANGE / NOISES, np.float32)
        self._true_colours, self._doubt = by_patch(self.colours), np.zeros(0)
        self._light = np.zeros_like(self.colours[::8, ::8])
        self.switched_at = -np.inf  # when the light last changed at a stroke
        self._began = self.time = time

    def update(self, time: float, working: Pixels, watched: Dots) -> None:
        passed, self.time, self._watched = time - self.time, time, watched
        self._seen = colours = _dots(working)
        light, before = shade(colours - self._empty), self._light
        colours, self._light = colours - light, light[::8, ::8]
        if np.count_nonzero(np.abs(self._light - before).max(2) > SWITCH) > 0.4 * before[..., 0].size:
            self.switched_at = time
        departure, step = _apart(colours, self._empty), _apart(colours, self.colours)
        tolerance = np.clip(NOISES * self._noise, LEAST_CHANGE, MOST_TOLERANCE)
        changed, self.stirring, self.colours = (
            (departure > tolerance) & self._watched,
            step > tolerance,
            colours,
        )
        rate = min(0.3, passed / min(FOLLOW, 1 + time - self._began))
        # Steps of one size towards each frame's value settle at the median, which traffic does not move.
        louder = np.minimum(departure, step) > self._noise
        self._noise *= np.where(louder, np.float32(1 + 2 * rate), np.float32(1 / (1 + 2 * rate)))
        np.maximum(self._noise, LEAST_CHANGE / NOISES / 2, out=self._noise)
        cv2.accumulateWeighted(colours, self._empty, rate, (~changed).view(np.uint8))
        self.holding = self._hold(changed, tolerance, passed, rate)
        self.standing = (self._patience > 0) & (time - self.since >= STANDS_AFTER)
        self.moving = changed & ~(self.standing & self.holding)
        if self._doubt.any():
            self._mend()

    def patch_colours(self) -> NDArray[np.float32]:
        """Of the last frame, in its own light."""
        return by_patch(self._seen)

    def absorb(self, dots: Dots) -> None:
        """Takes these dots, as they are now, for the empty scene."""
        self._empty[dots], self._patience[dots] = self.colours[dots], 0
        self.moving, self.standing = self.moving & ~dots, self.standing & ~dots

    def restart(self, error: NDArray[np.float32], hidden: NDArray[np.bool_]) -> None:
        """Takes this frame for the empty scene, but for each patch's colour being off by `error`.

        The `hidden` patches count as changed from now on. All are mended when their true colour shows.
        """
        self._true_colours = by_patch(self.colours) - error
        self._doubt = np.where(np.abs(error).max(1) > LEAST_CHANGE / 2, np.abs(error).max(1) / 2, 0)
        self.absorb(~by_dot(hidden))
        self._empty = self.colours - by_dot(error * hidden[:, None])
        self.moving = by_dot(hidden) & self._watched & ~self.standing

    def contrast(self, dots: NDArray[np.intp]) -> float:
        """How far the clearer of these dots are from the empty scene, had that slipped by up to a dot."""
        held, square, contrasts = self._held.reshape(-1, 3)[dots], np.ones((2, 2), np.uint8), []
        for corner in np.ndindex(square.shape):
            least, most = (
                bound(self._empty, square, anchor=corner).reshape(-1, 3)[dots]
                for bound in (cv2.erode, cv2.dilate)
            )
            contrasts.append(np.maximum(least - held, held - most).max(1))
        return float(np.quantile(contrasts, 0.75, axis=1).min())

    def has_lost_outline(self, dots: NDArray[np.intp]) -> bool:
        """Whether the empty scene has an edge around these dots that the picture now lacks."""
        inside, square = np.zeros(self.moving.shape, np.uint8), np.ones((3, 3), np.uint8)
        inside.ravel()[dots] = 1
        outline = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, square)
        before, now = (
            sum(cv2.mean(cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square), outline))
            for each in (self._empty, self.colours)
        )
        return before > 1.5 * now

    def has_lost_colour(self, dots: NDArray[np.intp]) -> bool:
        """Whether the empty scene has its own colour at these dots, and the picture only those around."""
        inside = np.zeros(self.moving.shape, np.uint8)
        inside.ravel()[dots] = 1
        near, far = (cv2.dilate(inside, np.ones((side, side), np.uint8)) for side in (3, 5))
        around, some = self.colours[far > near][::2], dots[:: 1 + len(dots) // 50]
        before, now = (
            np.median(np.abs(each.reshape(-1, 1, 3)[some] - around).max(2).min(1, initial=np.inf))
            for each in (self._empty, self.colours)
        )
        return bool(before > max(3 * now, 2 * LEAST_CHANGE))

    def _mend(self) -> None:
        shows = np.abs(by_patch(self.colours) - self._true_colours).max(1) < self._doubt
        if shows.any():
            self.absorb(by_dot(shows))
            self._doubt[shows & (by_patch(self.stirring) == 0)] = 0

    def _hold(self, changed: Dots, tolerance: Dots, passed: float, rate: float) -> Dots:
        """Keeps each changed dot's colour while it lasts, or is briefly hidden. Gives those that show it."""
        holds = changed & (_apart(self.colours, self._held) <= tolerance)
        # The empty scene showing through is surer proof that the thing has gone than a passer-by is.
        self._patience += np.where(holds, passed, np.where(changed, -passed, -4 * passed)).astype(np.float32)
        lost = ~holds & (self._patience <= 0)
        np.clip(self._patience, 0, max(HIDDEN_FOR, 3 * passed), out=self._patience)
        cv2.accumulateWeighted(self.colours, self._held, min(1, 3 * rate), holds.view(np.uint8))
        cv2.copyTo(self.colours, lost.view(np.uint8), self._held)
        self.since[lost] = self.time
        return np.asarray(holds)


def shade(difference: Dots) -> Dots:
    """The part of a difference in colour that wide areas share, such as exposure and cloud."""
    coarse = cv2.resize(difference, (15, 10), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.medianBlur(coarse, 5), difference.shape[1::-1])


def by_patch(dots: Dots) -> NDArray[Any]:
    """The mean of each patch's dots, as (PATCHES) or (PATCHES, BGR)."""
    means = cv2.resize(dots.astype(np.float32), (PATCH_COLUMNS, PATCH_ROWS), interpolation=cv2.INTER_AREA)
    return means.reshape(-1, *dots.shape[2:])


def by_dot(patches: NDArray[Any]) -> Dots:
    return patches.reshape(PATCH_ROWS, PATCH_COLUMNS, *patches.shape[1:]).repeat(DOTS, 0).repeat(DOTS, 1)


def _dots(working: Pixels) -> Dots:
    return cv2.LUT(cv2.resize(working, (DOT_COLUMNS, DOT_ROWS)), LOGARITHMS)


def _apart(one: Dots, other: Dots) -> Dots:
    blue, green, red = cv2.split(cv2.absdiff(one, other))
    return cv2.max(cv2.max(blue, green), red)
