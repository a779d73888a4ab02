"""When a deep look is due, and at which patches. The surer the verdict on a thing, the longer it waits."""

import numpy as np

from pipelines.video.background import ALL, NEIGHBOURS, SIDES, Chosen, grown
from pipelines.video.empty_scene import EmptyScene
from pipelines.video.foreground import PATCH_OF
from pipelines.video.grid import PATCHES
from pipelines.video.oddness import SURELY_ODD, SUSPECT, stay_score
from pipelines.video.tracking import Thing

# In seconds.
LOOK_EVERY = 0.39  # at most
LEARNING_WAIT, MOVING_WAIT, STANDING_WAIT = 0.78, 1.56, 10.0  # the longest between two looks at a thing
SURVEY_EVERY, UNCHANGED_SURVEY_EVERY, CONFIRM_EVERY = 60.0, 3600.0, 2.0
WEATHER_SURVEY_EVERY, SURVEY_AGAIN = 10.0, 1.0
NEARLY_ODD = 0.8  # a score
GROWN = 2.0  # by this factor since its last look, it may be another thing
SMALL = 6  # patches, under which a thing is always looked at with a margin
MOST_PATCHES = 0.6 * PATCHES  # beyond which a survey costs little more


class LookSchedule:
    def __init__(self, time: float) -> None:
        self._began, self._looked_at = time, -np.inf
        self._survey_wait = SURVEY_EVERY

    def surveyed(self, *, is_doubtful: bool) -> None:
        self._survey_wait = SURVEY_AGAIN if is_doubtful else SURVEY_EVERY

    def survey_within(self, seconds: float) -> None:
        """Of the last one."""
        self._survey_wait = min(self._survey_wait, seconds)

    def wanted(self, time: float, things: list[Thing], scene: EmptyScene, has_model: bool) -> Chosen | None:
        """All patches make a survey."""
        since_survey = time - scene.surveyed_at
        wait = self._survey_wait if has_model else min(max((time - self._began) / 5, 2), SURVEY_EVERY)
        if since_survey >= UNCHANGED_SURVEY_EVERY:
            return ALL
        if since_survey >= wait and not (has_model and scene.is_as_surveyed):
            return ALL
        if scene.foreground.switched_at > scene.surveyed_at and since_survey >= CONFIRM_EVERY:
            return ALL
        if time - self._looked_at < LOOK_EVERY:
            return None
        things = [thing for thing in things if thing.is_showing]
        unconfirmed = (each for each in things if not each.confirmed and stay_score(each) >= NEARLY_ODD)
        if has_model and since_survey >= CONFIRM_EVERY and any(unconfirmed):
            return ALL
        if not any(_is_due(thing, time) for thing in things):
            return None
        due, touched = np.zeros((2, PATCHES), bool)
        places = [thing.patches for thing in things]
        for thing, own in zip(things, places, strict=True):
            due[own] |= _is_due(thing, time + LOOK_EVERY)  # one look costs less than two
        # Part of a thing looks strange without the rest, so whatever touches it is looked at too.
        beside = grown(due)
        for thing, own in zip(things, places, strict=True):
            if beside[own].any():
                is_in_doubt = thing.wait <= LOOK_EVERY and _is_due(thing, time + LOOK_EVERY)
                has_margin = is_in_doubt or len(own) < SMALL or not has_model
                touched[NEIGHBOURS[own][:, SIDES] if has_margin else PATCH_OF[thing.dots]] = True
        chosen = np.flatnonzero(touched)
        return ALL if len(chosen) > MOST_PATCHES else chosen

    def looked(self, time: float, things: list[Thing], has_model: bool) -> None:
        """At these things, which it has weighed."""
        self._looked_at = time
        for thing in things:
            is_clear = (
                max(thing.kind, thing.last_kind) < SUSPECT or max(thing.kind, thing.motion) > SURELY_ODD
            )
            if thing.standing:
                thing.wait = min(max(time - thing.born, 2 * LOOK_EVERY), STANDING_WAIT)
            elif is_clear and not _has_grown(thing):
                thing.wait = min(2 * max(thing.wait, LOOK_EVERY), MOVING_WAIT if has_model else LEARNING_WAIT)
            else:
                thing.wait = LOOK_EVERY
            thing.looked_at, thing.size_at_look = time, len(thing.dots)


def _is_due(thing: Thing, time: float) -> bool:
    return time - thing.looked_at >= thing.wait or _has_grown(thing)


def _has_grown(thing: Thing) -> bool:
    return len(thing.dots) > GROWN * thing.size_at_look
