"""Which things are in a zone, and which of them have stayed long enough to be intruders."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2

from pipelines.video.grid import HEIGHT, WIDTH
from pipelines.video.mask import Polygon, rasterise
from pipelines.video.objects import area_of, shared_area
from pipelines.video.observation import Box, Sighting, gap

# In seconds.
LOST_AFTER = 5.0  # a thing may be hidden for this long, and is then still the same visitor
AT_REST_AFTER = 60.0  # a thing that has come and stands this long would only hide the next intruder
REACH = 0.05  # of the picture: how far from where it was lost a thing may be found again
MOSTLY, GROWTH = 0.75, 2.0
REMNANT = 0.1  # of a visitor's size, under which what stands is only something that they left or moved


class Area:
    def __init__(self, polygon: Polygon) -> None:
        self._inside = rasterise([polygon], WIDTH, HEIGHT)
        self._sums = cv2.integral(self._inside)
        self.size = int(self._sums[-1, -1])

    def holds(self, box: Box) -> bool:
        """A zone may be drawn on the ground, or around a door. So either the thing's foot is in it, or most
        of the thing, or the thing covers most of the zone."""
        left, right = _span(box[0], box[2], WIDTH)
        top, bottom = _span(box[1], box[3], HEIGHT)
        sums = self._sums
        shared = int(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])
        smaller = min((right - left) * (bottom - top), self.size)
        return bool(self._inside[bottom - 1, (left + right) // 2]) or shared > MOSTLY * smaller


def zone_of(box: Box, areas: Mapping[str, Area]) -> str | None:
    """Where zones overlap, the smallest says most."""
    holding = (name for name, area in areas.items() if area.holds(box))
    return min(holding, key=lambda name: areas[name].size, default=None)


@dataclass(slots=True, eq=False)
class Visit:
    """One thing's time in a zone."""

    sighting: Sighting  # the latest
    began: float
    seen_at: float
    moved_at: float
    moving_size: float = 0.0
    ignored_size: float = 0.0
    ignored_box: Box = (0, 0, 0, 0)  # where it last had that size

    @property
    def size(self) -> float:
        return area_of(self.sighting.box)

    @property
    def is_at_edge(self) -> bool:
        return min(self.sighting.box) <= 0 or max(self.sighting.box) >= 1

    @property
    def is_ignored(self) -> bool:
        """Not if it has grown much, or is a part that goes off: a person may join a cat, or leave a car."""
        is_part = shared_area(self.sighting.box, self.ignored_box) > MOSTLY * self.size
        return is_part and self.size < GROWTH * self.ignored_size

    def ignore(self, box: Box) -> None:
        self.ignored_size, self.ignored_box = area_of(box), box
        self._follow_ignored()

    def see(self, time: float, sighting: Sighting) -> None:
        # Where people often wait, what stands is not surely real. But this one was seen to come.
        least = self.moving_size * (REMNANT if sighting.is_real else 1 / GROWTH)
        if not (area_of(sighting.box) >= least if sighting.standing else sighting.is_real):
            return
        self.sighting, self.seen_at = sighting, time
        if not sighting.standing:
            self.moved_at, self.moving_size = time, self.size
        self._follow_ignored()

    def _follow_ignored(self) -> None:
        if self.ignored_size / GROWTH < self.size < self.ignored_size * GROWTH:
            self.ignored_box = self.sighting.box


class Visits:
    """To one armed zone. Whoever stops, sets off or is hidden becomes another thing, and keeps their time."""

    def __init__(self, area: Area, dwell: float) -> None:
        self.area, self.dwell = area, dwell
        self._visits: dict[int, Visit] = {}  # by thing
        self._standing: set[int] = set()  # in the last frame
        self._time = -math.inf

    def update(self, time: float, sightings: Sequence[Sighting]) -> list[Visit]:
        """The visitors in this frame who have stayed for `dwell`, the largest first."""
        inside = [each for each in sightings if self.area.holds(each.box)]
        present = {each.thing for each in inside}
        for sighting in inside:
            visit = self._visits.get(sighting.thing) or self._new_visit(time, sighting, present)
            if visit:
                self._visits[sighting.thing] = visit
                visit.see(time, sighting)
        self._standing, self._time = {each.thing for each in sightings if each.standing}, time
        self._visits = {
            thing: visit
            for thing, visit in self._visits.items()
            if time - visit.seen_at <= LOST_AFTER and time - visit.moved_at <= self.dwell + AT_REST_AFTER
        }
        seen = (
            each
            for thing, each in self._visits.items()
            if each.sighting.thing == thing and each.seen_at == time
        )
        intruders = (each for each in seen if time - each.began >= self.dwell and not each.is_ignored)
        return sorted(intruders, key=lambda visit: -visit.size)

    def _new_visit(self, time: float, sighting: Sighting, present: set[int]) -> Visit | None:
        near = {
            thing: visit
            for thing, visit in self._visits.items()
            if gap(visit.sighting.box, sighting.box) < REACH
        }
        if sighting.standing:  # what stood there before is no visitor, whoever passes it
            whole = None if sighting.thing in self._standing else _earliest(near.values())
            return whole and replace(whole)
        if not sighting.is_real:
            return None
        for thing, visit in near.items():
            has_left = visit.is_at_edge and visit.seen_at < self._time
            if thing not in present and not has_left and not visit.sighting.standing:
                return self._visits.pop(thing)
        stood = _earliest(
            each for each in near.values() if each.sighting.standing and each.seen_at >= self._time
        )
        return Visit(sighting, stood.began if stood else time, time, time)


def _earliest(visits: Iterable[Visit]) -> Visit | None:
    return min(visits, key=lambda visit: visit.began, default=None)


def _span(start: float, end: float, pixels: int) -> tuple[int, int]:
    first = min(int(start * pixels), pixels - 1)
    return first, max(first + 1, min(math.ceil(end * pixels), pixels))
