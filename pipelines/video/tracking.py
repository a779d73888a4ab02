"""Things: joined patches of foreground, followed from frame to frame by their overlap."""

import math
from copy import copy
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.video.foreground import PATCH_OF, Dots, Foreground
from pipelines.video.grid import DOT_COLUMNS, DOT_ROWS

LEAST_DOTS = 4  # under 0.1% of the picture
MOST_THINGS = 24  # of those that move, and of those that stand; the largest are kept
REACH = 15.0  # dots a second that a thing may move beyond its own outline
STIRRED_FRAMES = 3  # a lamp or a flash changes once; what changes in this many frames has moved
UNLIKE_MOVERS = 1.5  # a score, above which what stirs at a standing thing is likely something else
FRAGMENT = 0.25  # of a thing's size, under which a part that splits off inherits only half its oddness
ODD_PART, SHRUNK = 1.0, 0.8  # a score, and a share of its size
JOIN = np.ones((3, 3), np.uint8)


class Course(NamedTuple):
    """A thing's way, for as long as it has kept its size. In dots."""

    began: float
    start: tuple[float, float]
    place: tuple[float, float]
    length: float
    size: int


@dataclass(eq=False)
class Thing:
    id: int
    born: float
    standing: bool = False
    dots: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))  # flat indices
    stirred: int = 0  # frames in which it changed
    undisturbed: float = 0.0  # seconds that it has stood, less those in which something stirred at it
    is_showing: bool = True  # what stands may be hidden, or just have gone
    stirred_at: float = -math.inf
    course: Course | None = None
    is_mover: bool = False  # and no weather, insect or light
    # The rest is what its looks and its motion have shown.
    looked_at: float = -math.inf
    wait: float = 0.0  # seconds from that look to the next
    size_at_look: int = 0
    departure: float = math.inf  # from the background
    contrast: float = 0.0  # with the empty scene
    features: NDArray[np.float32] | None = None  # of its oddest patches
    kind: float = 0.0  # on the scale of the score, as are the next five
    last_kind: float = 0.0  # in the last look alone
    place: float = 0.0  # the part of `kind` that is due to where it is
    unfamiliarity: float = 0.0  # against the things that usually move here
    motion: float = 0.0
    last_heat: float = 0.0
    odd_motion_seconds: float = 0.0
    odd_kind_seconds: float = 0.0
    accepted: bool = False
    is_scenery: bool = False  # it has just joined the empty scene
    brought: bool = False  # it came with something that moved
    belongs: bool = False  # the model has seen its place look like this
    confirmed: bool = False  # a look at the whole picture has shown it standing
    removed: bool = False  # it is the gap that something has left

    @property
    def has_moved(self) -> bool:
        return self.stirred >= STIRRED_FRAMES

    def forget_oddness(self) -> None:
        """What its looks and its motion showed was not its own."""
        self.kind = self.last_kind = self.place = self.motion = 0.0
        self.odd_kind_seconds = self.odd_motion_seconds = 0.0
        self.is_mover = False

    @property
    def patches(self) -> NDArray[np.intp]:
        counts = np.bincount(PATCH_OF[self.dots])
        return np.flatnonzero(counts >= min(2, counts.max()))


class Tracker:
    def __init__(self) -> None:
        self.things: list[Thing] = []
        self._ids = count(1)

    def update(self, time: float, passed: float, foreground: Foreground) -> None:
        moving, standing = _components(foreground.moving), _components(foreground.standing)
        before, self.things = self.things, []
        if not (moving or standing):
            return
        # What stands keeps its own history, whoever walks past.
        stood = _owners([thing for thing in before if thing.standing], 3)
        moved = _owners(
            [each for each in before if not each.standing], 2 * round(1 + REACH * min(passed, 1)) + 1
        )
        stirring, holding = foreground.stirring.ravel(), foreground.holding.ravel()
        for dots in moving:
            thing = self._follow(time, dots, _overlapped(dots, *moved) or _overlapped(dots, *stood), False)
            if np.count_nonzero(stirring[dots]) > 0.1 * len(dots):
                thing.stirred, thing.stirred_at = thing.stirred + 1, time
        near_movers = cv2.dilate(foreground.moving.view(np.uint8), JOIN).ravel()
        for dots in standing:
            thing = self._follow(time, dots, _overlapped(dots, *stood) or _overlapped(dots, *moved), True)
            thing.is_showing = bool(np.count_nonzero(holding[dots]) > 0.3 * len(dots))
            pace = 1.0
            if np.count_nonzero(near_movers[dots]) > 0.2 * len(dots):
                # A person who pauses sways; a bag is only hidden now and then.
                pace = -0.5 if thing.unfamiliarity < UNLIKE_MOVERS else 0.3
            thing.undisturbed = max(0.0, thing.undisturbed + passed * pace)

    def _follow(self, time: float, dots: NDArray[np.intp], earlier: list[Thing], standing: bool) -> Thing:
        """Adds the thing that these dots are now. `earlier` are those that they overlap."""
        if not earlier:
            self.things.append(Thing(next(self._ids), time, standing, dots))
            return self.things[-1]
        # Where several merge, the oddest is the one to keep following.
        oddest = max(earlier, key=lambda thing: thing.kind + thing.odd_motion_seconds)
        main = oddest if oddest.kind + oddest.odd_motion_seconds > 0.3 and not standing else earlier[0]
        thing = copy(main)
        thing.standing, thing.dots, thing.is_showing, thing.is_scenery = standing, dots, True, False
        if main.standing != standing or any(main.id == other.id for other in self.things):  # it has split off
            thing.id, thing.born = next(self._ids), time
            thing.confirmed = thing.accepted = False
            thing.undisturbed *= main.standing and standing
        if len(dots) < FRAGMENT * len(main.dots):
            thing.kind, thing.motion, thing.last_kind = thing.kind / 2, thing.motion / 2, 0.0
            thing.odd_motion_seconds /= 2
        elif main.kind > ODD_PART and not standing and len(dots) < SHRUNK * main.size_at_look:
            thing.wait = 0.0  # only a look can tell which part was the odd one
        self.things.append(thing)
        return thing


def _components(mask: Dots) -> list[NDArray[np.intp]]:
    """The dots of each, the largest first."""
    if np.count_nonzero(mask) < LEAST_DOTS:
        return []
    dots = np.flatnonzero(mask)
    labels = cv2.connectedComponents(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, JOIN))[1]
    own = labels.ravel()[dots]
    sizes = np.bincount(own)
    largest = np.argsort(-sizes, kind="stable")[:MOST_THINGS]
    return [dots[own == label] for label in largest[sizes[largest] >= LEAST_DOTS].tolist()]


def _owners(things: list[Thing], reach: int) -> tuple[list[Thing], NDArray[np.uint8]]:
    """For each dot, the number from 1 of the thing that covered it or was near."""
    owners = np.zeros((DOT_ROWS, DOT_COLUMNS), np.uint8)
    for number, thing in enumerate(things, 1):
        owners.ravel()[thing.dots] = number
    if things:
        owners = np.where(owners, owners, cv2.dilate(owners, np.ones((reach, reach), np.uint8)))
    return things, owners.ravel()


def _overlapped(dots: NDArray[np.intp], things: list[Thing], owners: NDArray[np.uint8]) -> list[Thing]:
    """The most overlapped first."""
    shares = np.bincount(owners[dots]).tolist()[1:] if things else []
    return [things[n] for n in sorted(range(len(shares)), key=lambda n: -shares[n]) if shares[n]]
