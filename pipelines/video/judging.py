"""Judges one camera's things: what each deep look says of each, and which of them belong to the scene."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.video.background import Background, Chosen, DeepLook, Floats, grown, packed, unpacked
from pipelines.video.empty_scene import CLEAR, FAINT, EmptyScene
from pipelines.video.foreground import CELL_OF, PATCH_OF, by_patch
from pipelines.video.glitch import Glitch
from pipelines.video.grid import DOT_COLUMNS, DOT_ROWS, PATCH_COLUMNS, PATCH_ROWS, PATCHES
from pipelines.video.kinds import Kinds
from pipelines.video.look_schedule import LOOK_EVERY, WEATHER_SURVEY_EVERY, LookSchedule
from pipelines.video.movers import Movers
from pipelines.video.observation import Box, Oddity, Sighting
from pipelines.video.oddness import (
    SUSPECT,
    oddness,
    substance,
    weigh_look,
    weigh_motion,
)
from pipelines.video.picture import Pixels
from pipelines.video.tracking import UNLIKE_MOVERS, Thing, Tracker
from pipelines.video.weather import Weather

UNJUDGED_STAY = 20.0  # seconds, after which a camera without a model takes a thing for the scene
RELIT_FOR = 3.0  # seconds
BEYOND_LIGHT = 0.55  # a departure that no change of light explains
STRANGE = 0.05  # a cosine distance that the whole picture shares
REST_FOR = 0.79  # seconds for which an empty picture that does not change is not compared with the scene


class Judge:
    def __init__(self, time: float, working: Pixels, known: Background | None) -> None:
        self.scene, self.tracker = EmptyScene(time, working, known), Tracker()
        self.context: Any = None  # the transformer's, from the last survey
        self.passed = 0.0  # since the last frame
        self._began = self._time = time
        self._strangeness = 0.0  # of the light or the weather, which all things share
        self._schedule, self._movers, self._weather = LookSchedule(time), Movers(), Weather()
        self._glitch, self._heat = Glitch(), np.zeros(PATCHES, np.float32)

    @property
    def glitch(self) -> Box | None:
        dots = self._glitch.dots(self._time)
        return None if dots is None else _box(dots)

    def advance(self, time: float, working: Pixels, watched: NDArray[np.bool_], rests: bool) -> None:
        """`watched` says which cells may hold things. A picture `rests` if it has not changed lately."""
        self.passed, self._time, foreground = time - self._time, time, self.scene.foreground
        if not rests or self.tracker.things or time - foreground.time >= REST_FOR:
            foreground.update(time, working, watched[CELL_OF].reshape(DOT_ROWS, DOT_COLUMNS))
            self.tracker.update(time, self.passed, foreground)
            self._glitch.update(time, self.passed, foreground)

    def wanted(self, kinds: Kinds | None) -> Chosen | None:
        """The patches that are due for a look, if any."""
        if self._weather.shade is not None:  # it moves on, and only a look tells its motion from a thing's
            for thing in self.tracker.things:
                thing.wait *= thing.standing or thing.motion < SUSPECT
        if self._weather.is_falling or self._strangeness > STRANGE:
            self._schedule.survey_within(WEATHER_SURVEY_EVERY)
        return self._schedule.wanted(self._time, self.tracker.things, self.scene, bool(kinds))

    def take(
        self,
        patches: Chosen,
        features: Floats,
        distances: Floats | None,
        kinds: Kinds | None,
        knows_view: bool,
    ) -> DeepLook:
        """Takes in a look. `distances` are the forest's three for each patch."""
        time, scene, is_survey = self._time, self.scene, len(patches) == PATCHES
        apart = scene.departures(time, patches, features)
        if scene.seeded_at == time:
            self.tracker.update(time, 0.0, scene.foreground)
            for thing in self.tracker.things:  # in another light, a faint difference may be shade
                thing.brought |= scene.is_same_light
        if is_survey and kinds and distances is not None:
            before = self._strangeness
            self._strangeness = max(0.0, float(np.quantile(distances[1], 0.3)) - kinds.usual_ground)
            # It may have caught a flash or a damaged frame, which must not dull the looks after it.
            self._schedule.surveyed(is_doubtful=self._strangeness > before + STRANGE)
        changed = by_patch(scene.foreground.moving | scene.foreground.standing)[patches] > 0.2
        interest = apart
        if distances is not None:
            interest = np.minimum(apart, distances[0 if knows_view else 1] - self._strangeness)
        colours = by_patch(scene.foreground.colours) if is_survey else None
        look = DeepLook(patches, packed(features), changed, interest, colours)
        weighed = self._weigh(look, apart, distances, kinds)
        self._schedule.looked(time, weighed, bool(kinds))
        standing = [thing for thing in self.tracker.things if thing.standing]
        for thing in standing:
            thing.is_scenery = thing.looked_at == time and self._is_scenery(thing, kinds)
        scene.absorb(time, look, apart, _at_and_beside(each for each in standing if each.is_scenery))
        # Something that was left while the camera learned must not pass for a usual visitor later.
        left = _at_and_beside(each for each in standing if each.undisturbed >= 1 and each.departure > CLEAR)
        return look.only(~left[patches])

    def sightings(self, motion: Floats | None, knows_view: bool) -> list[Sighting]:
        """`motion` is the motion forest's heat in each cell."""
        heat = None if motion is None else self._weather.true_motion(motion, self.passed)
        self._movers.update(self._time, self.passed, self.tracker.things)
        sightings = [self._sighting(thing, heat, knows_view) for thing in self.tracker.things]
        return self._weather.without_snow(self.passed, sightings)

    def accept(self, things: Collection[int]) -> None:
        """Those of them that stand join the scene. The scene without them stays known."""
        for thing in self.tracker.things:
            if thing.standing and thing.id in things:
                thing.accepted, thing.looked_at = True, -math.inf

    def _weigh(
        self, look: DeepLook, apart: Floats, distances: Floats | None, kinds: Kinds | None
    ) -> list[Thing]:
        """Gives the things that the look covered."""
        departure, here, anywhere, from_movers = maps = np.zeros((4, PATCHES), np.float32)
        departure[look.patches] = apart
        if distances is not None:
            maps[1:3, look.patches] = np.minimum(distances[:2] - self._strangeness, apart)
            from_movers[look.patches] = distances[2] - self._strangeness
        self._heat[look.patches] = here[look.patches]
        changed = np.zeros(PATCHES, bool)
        changed[look.patches] = look.changed
        self._weather.see_look(changed, departure)
        # What has been left is judged by its staying, and must not make every passer-by odd.
        things = self.tracker.things
        left = _at_and_beside(
            x for x in things if x.standing and x.confirmed and x.unfamiliarity > UNLIKE_MOVERS
        )
        here, anywhere = _worst_square(here * ~left), _worst_square(anywhere * ~left)
        row_of = np.full(PATCHES, -1)
        row_of[look.patches] = np.arange(len(look.patches))
        showing = (each for each in things if each.is_showing)  # else the look shows what passes in front
        covered = [(each, own) for each in showing if (row_of[own := each.patches] >= 0).all()]
        for thing, own in covered:
            core = own[np.argsort(-departure[own])[: max(2, len(own) // 3)]]
            seconds = min(self._time - thing.looked_at, max(LOOK_EVERY, self.passed))
            thing.departure = float(departure[core].mean())
            thing.brought |= thing.has_moved and not thing.standing and thing.departure > CLEAR
            thing.features = unpacked(packed(unpacked(look.features[row_of[core]]).mean(0)))
            if kinds:
                scores = (kinds.score(float(each[own].max())) for each in (anywhere, here))
                weigh_look(thing, seconds, next(scores), next(scores), kinds.place_trust)
                thing.belongs = bool(self._heat[core].mean() < FAINT)
                thing.unfamiliarity = kinds.score(float(from_movers[core].mean()))
            if thing.standing:
                thing.departure -= max(0.0, float(np.median(self.scene.unrest[core])) - 0.05)
                thing.contrast = self.scene.foreground.contrast(thing.dots)
                thing.confirmed |= look.colours is not None and self._time - thing.born >= 1
                thing.removed = self.scene.is_gap(thing.dots, own, core, thing.features)
        return [thing for thing, _ in covered]

    def _is_scenery(self, thing: Thing, kinds: Kinds | None) -> bool:
        scene = self.scene
        began = float(np.median(scene.foreground.since.ravel()[thing.dots]))
        if thing.accepted or (kinds is None and self._time - began > UNJUDGED_STAY):
            return True
        is_new = abs(began - scene.relit_at) < RELIT_FOR and thing.born >= scene.relit_at
        came_with_light = is_new and (thing.removed or not thing.brought)
        came_with_light |= 0 <= began - scene.foreground.switched_at < 1
        came_with_light &= thing.removed or thing.departure < BEYOND_LIGHT
        # The first frame showed something there, and this is only the scene behind it.
        is_uncovered = (
            thing.removed and began > scene.seeded_at and scene.doubtful[thing.patches].mean() > 0.3
        )
        is_faint = thing.confirmed and substance(thing) < 0.5
        # The model knows this look of this place, so it is the running idea of the scene that is wrong.
        is_known = thing.belongs and (thing.removed or not thing.brought or scene.relit_at > self._began)
        return thing.undisturbed >= 1 and bool(came_with_light or is_uncovered or is_faint or is_known)

    def _sighting(self, thing: Thing, heat: Floats | None, knows_view: bool) -> Sighting:
        heats = np.zeros(1, np.float32) if heat is None or thing.standing else heat[thing.dots]
        weigh_motion(thing, self.passed, max(0.0, float(heats.max())))
        if self._glitch.covers(self._time, thing):
            thing.forget_oddness()
        is_active = thing.has_moved or self._time in (thing.stirred_at, self._began)
        score, oddity = oddness(thing, is_active, knows_view)
        dots, shade = thing.dots, self._weather.shade
        if score > SUSPECT and not thing.standing:
            dots = _odd_part(dots, heats if oddity is Oddity.MOVEMENT else self._heat[PATCH_OF[dots]])
        elif thing.is_mover and shade is not None and (is_own := ~shade[dots]).any():
            dots = dots[is_own]  # a change of exposure that it causes must not put it into other zones
        if thing.standing:
            is_real = thing.looked_at == -math.inf or substance(thing) >= 0.5
        else:
            is_real = thing.is_mover
        return Sighting(
            thing.id, _box(dots), score, oddity, thing.standing, is_real, thing.features, thing.is_scenery
        )


def _at_and_beside(things: Iterable[Thing]) -> NDArray[np.bool_]:
    patches = np.zeros(PATCHES, bool)
    for thing in things:
        patches[PATCH_OF[thing.dots]] = True
    return grown(patches)


def _worst_square(values: Floats) -> Floats:
    """For each patch, the highest mean of four that it is among: one alone can be the network's noise."""
    means = cv2.blur(values.reshape(PATCH_ROWS, PATCH_COLUMNS), (2, 2), borderType=cv2.BORDER_CONSTANT)
    return np.asarray(cv2.dilate(means, np.ones((2, 2), np.uint8), anchor=(0, 0)), np.float32).ravel()


def _odd_part(dots: Chosen, heats: Floats) -> Chosen:
    """In a crowd, the dots beside the odd one's. A thing on its own lies mostly within this reach."""
    if len(heats) != len(dots) or heats.max() <= 0:
        return dots
    columns = dots % DOT_COLUMNS
    hot = columns[heats >= 0.6 * heats.max()]
    return np.compress((columns >= hot.min() - 4) & (columns <= hot.max() + 4), dots)


def _box(dots: Chosen) -> Box:
    columns = (dots % DOT_COLUMNS).tolist()
    top, bottom = int(dots[0]) // DOT_COLUMNS, int(dots[-1]) // DOT_COLUMNS + 1
    return min(columns) / DOT_COLUMNS, top / DOT_ROWS, (max(columns) + 1) / DOT_COLUMNS, bottom / DOT_ROWS
