"""Shade, rain and snow change pixels all over the picture. This keeps them from passing for odd things."""

import numpy as np
from numpy.typing import NDArray

from pipelines.video.background import Floats, grown
from pipelines.video.foreground import CELL_OF, PATCH_OF
from pipelines.video.objects import area_of
from pipelines.video.observation import Sighting
from pipelines.video.oddness import MOST_MOTION, SUSPECT, follow

# In seconds.
FALSE_MOTION_RISES, FALSE_MOTION_FADES = 2.0, 20.0
SNOWS_FOR, OUTLASTS = 10.0, 5.0  # after the last specks, but only so many times as long as they were seen
WIDE_SHADE = 12  # patches
SPECK = 0.015  # of the picture
SNOW_ALLOWS = 0.5  # of the score, for the flakes that pass in front of a thing
BEYOND_SHADE = 0.3  # a departure from the empty scene; small, faint walkers must not pass for shade


class Weather:
    def __init__(self) -> None:
        self.shade: NDArray[np.bool_] | None = None  # the dots where pixels changed and features did not
        self._cells = CELL_OF[:0]  # under the part of the shade that is far from any thing
        self._false_motion = 0.0  # the heat that shade or rain has lately caused there
        self._snows_for = self._snows_hard_for = 0.0

    @property
    def is_falling(self) -> bool:
        return self._snows_for > 0

    def see_look(self, changed: NDArray[np.bool_], departure: Floats) -> None:
        """Both are of all patches."""
        near_things = grown(changed & (departure > BEYOND_SHADE))
        far = changed & ~grown(near_things)
        is_wide = np.count_nonzero(far) >= WIDE_SHADE
        self.shade = (grown(changed) & ~near_things)[PATCH_OF] if is_wide else None
        self._cells = CELL_OF[far[PATCH_OF]] if is_wide else CELL_OF[:0]

    def true_motion(self, heat: Floats, passed: float) -> Floats:
        """From the motion forest's heat in each cell to that of each dot, less what the weather causes."""
        now = max(0.0, float(np.quantile(heat[self._cells], 0.9))) if len(self._cells) else 0.0
        within = FALSE_MOTION_RISES if now > self._false_motion else FALSE_MOTION_FADES
        self._false_motion = follow(self._false_motion, min(now, MOST_MOTION), passed, within)
        dots = (heat - self._false_motion)[CELL_OF]
        return dots if self.shade is None else dots * ~self.shade

    def without_snow(self, passed: float, sightings: list[Sighting]) -> list[Sighting]:
        """Where specks lie all over the picture, one that has not proved to be a thing cannot be odd.

        Where odd ones do, that holds for things of any size, and the proven ones must be odder.
        """
        unproven = [each for each in sightings if not (each.is_real or each.standing)]
        has_odd = _is_all_over([each for each in unproven if each.score >= SUSPECT])
        has_specks = has_odd or _is_all_over([each for each in unproven if _is_speck(each)])
        self._snows_for = _lasts_for(self._snows_for, has_specks, passed)
        self._snows_hard_for = _lasts_for(self._snows_hard_for, has_odd, passed)
        if not self.is_falling:
            return sightings
        is_heavy = self._snows_hard_for > 0

        def allowed(each: Sighting) -> float:
            if not each.is_real and (is_heavy or _is_speck(each)):
                return min(each.score, SUSPECT)
            allowance = SNOW_ALLOWS if is_heavy and not each.standing else 0.0
            return max(min(each.score, SUSPECT), each.score - allowance)

        return [each._replace(score=allowed(each)) for each in sightings]


def _lasts_for(seconds: float, is_seen: bool, passed: float) -> float:
    return min(max(seconds + passed * (OUTLASTS if is_seen else -1), 0), SNOWS_FOR)


def _is_speck(sighting: Sighting) -> bool:
    return area_of(sighting.box) < SPECK


def _is_all_over(sightings: list[Sighting]) -> bool:
    """In six of the picture's nine parts."""
    boxes = (each.box for each in sightings)
    return (
        len({(int(1.5 * (left + right)), int(1.5 * (top + bottom))) for left, top, right, bottom in boxes})
        >= 6
    )
