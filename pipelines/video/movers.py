"""Tells things that really move from rain, ripples, leaves, insects and light.

A deep look rules out light and shade, but a snowflake is as new to it as a person. So a thing must also be
large and solid, or keep its size and go somewhere. Sizes are in dots.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.video.empty_scene import CLEAR, FAINT
from pipelines.video.grid import DOT_COLUMNS, DOT_ROWS
from pipelines.video.oddness import follow
from pipelines.video.tracking import JOIN, Course, Thing

LARGE = 0.02 * DOT_ROWS * DOT_COLUMNS
SMALLEST, SPECK = 8, 40  # the second is the most that a raindrop or a flake covers
FLURRY, STANDS_OUT = 6, 3.0  # among so many specks, a thing must be this many times their size
LEAST_WAY, STRAIGHT = 3.0, 0.6  # that a small thing must go, and the share of its path that this must be
# In seconds.
STEADY = 0.79
SLOW_FEED = 0.9  # between frames, so that nothing can be followed
# Departures from the empty scene.
VISIBLE, PLAIN = (FAINT + CLEAR) / 2, 0.5


class Movers:
    def __init__(self) -> None:
        self._clutter = 0.0  # the size of the specks lately

    def update(self, time: float, passed: float, things: Sequence[Thing]) -> None:
        """Sets `is_mover` of each, after the frame's deep look."""
        moving = [thing for thing in things if not thing.standing]
        specks = sorted(len(each.dots) for each in moving if len(each.dots) < SPECK and not each.is_mover)
        clutter = specks[-FLURRY] if len(specks) >= FLURRY else 0
        self._clutter = follow(self._clutter, clutter, passed, STEADY)
        for thing in moving:
            # Specks that touch make a large thing, but not a solid one.
            is_visible = (
                thing.departure > VISIBLE
                and len(thing.dots) >= max(SMALLEST, STANDS_OUT * self._clutter)
                and (self._clutter < 2 or _solid_size(thing) > 0)
            )
            thing.course = course = _continued(thing.course if is_visible else None, thing, time)
            # Flakes and passers-by join it and leave, which changes its size.
            is_plain = len(thing.dots) >= SPECK and thing.departure > PLAIN and thing.born < time
            stays_one = thing.is_mover and (course.began < time or is_plain)
            thing.is_mover = stays_one or (is_visible and _is_proven(thing, course, time, passed))


def _is_proven(thing: Thing, course: Course, time: float, passed: float) -> bool:
    if not CLEAR < thing.departure < math.inf:
        return False
    solid = _solid_size(thing)
    if passed > SLOW_FEED:
        return solid > 0 and thing.stirred_at == time
    if solid >= LARGE and thing.has_moved:
        return True
    way = math.dist(course.start, course.place)
    has_travelled = thing.has_moved and way >= max(LEAST_WAY, STRAIGHT * course.length)
    has_appeared = solid >= SPECK and thing.departure > PLAIN
    return time - course.began >= STEADY and (has_travelled or has_appeared)


def _continued(course: Course | None, thing: Thing, time: float) -> Course:
    size, columns = len(thing.dots), int((thing.dots % DOT_COLUMNS).sum())
    place = columns / size, (int(thing.dots.sum()) - columns) / DOT_COLUMNS / size
    if course is None or not course.size / 2 <= size <= 2 * course.size:
        return Course(time, place, place, 0.0, size)
    return course._replace(place=place, length=course.length + math.dist(course.place, place), size=size)


def _solid_size(thing: Thing) -> int:
    """Its dots that lie in full squares of nine, or none if it is mostly lines and holes."""
    if len(thing.dots) < JOIN.size:
        return 0
    shape = np.zeros((DOT_ROWS, DOT_COLUMNS), np.uint8)
    shape.ravel()[thing.dots] = 1
    solid = np.count_nonzero(cv2.morphologyEx(shape, cv2.MORPH_OPEN, JOIN, borderValue=0))
    return int(solid) if 3 * solid >= len(thing.dots) else 0
