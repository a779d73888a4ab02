"""From odd things to incidents. Each belongs to a region that follows its thing, and several may be open."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from pipelines.trigger import Level, Trigger
from pipelines.video.background import Floats
from pipelines.video.observation import Box, Sighting, gap

MOST_REGIONS = 8  # further odd things join the nearest
NEAR = 0.12  # of the picture: odd things this close are one event
SPEED = 0.4  # pictures a second, at which a lost thing is looked for
ALIKE = 0.4  # the cosine between the features of two things that may be one
STANDS_ALONE = 1.5  # times the threshold, above which a thing joins no incident of another kind of thing
SETTLED = 10.0  # seconds of standing after which a region no longer takes in what passes


@dataclass(slots=True, eq=False)
class Region:
    slot: int  # the lowest free number, under which its scores are recorded
    box: Box
    seen: float  # when it last held something odd
    trigger: Trigger = field(default_factory=Trigger)
    opened: float = math.inf
    moved: float = -math.inf  # when its main thing last did
    things: set[int] = field(default_factory=set)
    sightings: list[Sighting] = field(default_factory=list)  # in the last frame, the oddest first
    features: Floats | None = None  # of the thing for which it fired, as last seen
    score: float = 0.0
    incident: str = ""  # its id, once the caller has named it
    accepted: bool = False  # it has lasted so long that it is being learned, and is no incident

    @property
    def is_open(self) -> bool:
        return self.trigger.firing and not self.accepted

    def has_joined_scene(self, time: float, level: Level) -> bool:
        """Then what stood here has not gone, so its incident has not recovered."""
        odd = [each for each in self.sightings if each.score > level.release] or self.sightings
        has_stood = self.trigger.firing and time - self.moved > SETTLED
        return has_stood and bool(odd) and all(each.is_scenery for each in odd)


class Regions:
    """`time` is in seconds of footage. Triggers go by the frames' own stamps, as the recorded scores do."""

    def __init__(self) -> None:
        self.active: list[Region] = []
        self._time = self._settled = math.inf

    def add(self, slot: int, box: Box, time: float) -> Region:
        self.active.append(Region(slot, box, time, moved=time))
        return self.active[-1]

    def assign(self, time: float, sightings: Sequence[Sighting], level: Level) -> list[Region]:
        """Gives each region with its score in this frame, and a spare one with the best of the rest."""
        # On a slow feed, what moved in the last frame has not settled, however long ago that was.
        self._settled, self._time = max(SETTLED, 1.5 * (time - self._time)), time
        self.active = [region for region in self.active if region.trigger != Trigger()]
        for region in self.active:
            region.sightings = []
        rest: list[Sighting] = []
        for sighting in sightings:
            own = self._region_of(time, sighting, level)
            if own is None and sighting.score > level.threshold:
                own = self.add(self._free_slot(), sighting.box, time)
                own.moved = -math.inf if sighting.standing else time
            (own.sightings if own else rest).append(sighting)
        for region in self.active:
            _follow(region, time, level, self._settled)
        spare = Region(self._free_slot(), (0, 0, 1, 1), time, score=_best(rest, level))
        return [*self.active, spare]

    def _free_slot(self) -> int:
        taken = {region.slot for region in self.active}
        return next(slot for slot in count() if slot not in taken)

    def _region_of(self, time: float, sighting: Sighting, level: Level) -> Region | None:
        def apart(region: Region) -> float:
            return gap(region.sightings[0].box if region.sightings else region.box, sighting.box)

        def fits(region: Region) -> bool:
            if not sighting.standing and time - region.moved > self._settled:
                return _is_inside(sighting.box, region.box)
            if sighting.score <= level.release:
                return sighting.thing in region.things or (
                    (sighting.standing or not sighting.thing) and apart(region) < 0
                )
            is_alike = _is_alike(region.features, sighting.features)
            if not is_alike and sighting.score > STANDS_ALONE * level.threshold:
                return False
            return apart(region) < NEAR + (is_alike and not region.sightings) * SPEED * (time - region.seen)

        is_full = len(self.active) >= MOST_REGIONS and sighting.score > level.threshold
        candidates = [region for region in self.active if fits(region)] or (self.active if is_full else [])
        return min(
            candidates,
            key=lambda region: (
                not region.trigger.firing,
                sighting.thing not in region.things,
                apart(region),
            ),
            default=None,
        )


def _follow(region: Region, time: float, level: Level, settled: float) -> None:
    region.score = _best(region.sightings, level)
    if odd := [each for each in region.sightings if each.score > level.release]:
        region.box, region.seen = odd[0].box, time
        if not region.trigger.firing or _is_alike(region.features, odd[0].features):
            region.features = odd[0].features
        region.things = {each.thing for each in odd} - {0}
        if not odd[0].standing and time - region.moved <= settled:
            region.moved = time
    elif region.trigger.firing and any(each.standing and each.is_real for each in region.sightings):
        # It is still there, though hidden by a passer-by or not yet judged again after a restart.
        region.score, region.seen = max(region.score, min(level.threshold, 2.0)), time


def _is_alike(one: Floats | None, other: Floats | None) -> bool:
    return one is None or other is None or float(one @ other) >= ALIKE


def _best(sightings: Sequence[Sighting], level: Level) -> float:
    """Nothing scores 0, or less where the level itself is below 0, as an image model's can be."""
    return sightings[0].score if sightings else min(0.0, 2 * level.release)


def _is_inside(box: Box, other: Box, margin: float = 0.02) -> bool:
    starts = box[0] >= other[0] - margin and box[1] >= other[1] - margin
    return starts and box[2] <= other[2] + margin and box[3] <= other[3] + margin
