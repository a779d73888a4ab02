"""How a thing's kind, place, movement and staying become one score.

Each is on the same scale, where 0 is the camera's usual thing and 1 is an outlier. The highest counts, so a
weak one neither drowns a strong one nor adds its noise to it.
"""

import math

from pipelines.video.empty_scene import CLEAR, FAINT
from pipelines.video.observation import Oddity
from pipelines.video.tracking import Thing

# In seconds.
KIND_RISES, KIND_FALLS, PLACE_RISES, MOTION_FALLS = 1.06, 0.3, 1.5, 0.6
STRANGE_STAY, FAMILIAR_STAY = 4.0, 60.0  # that a thing may stand, if it is unlike or like what passes
# On the scale of the score.
SUSPECT, MOST_ALONE = 0.35, 0.5  # the second is the most that one look or one frame can give
SURELY_ODD = 1.5
PLACE_COUNTS_FROM = 0.7  # below it, a usual thing is merely a little off the usual way
ODD_KIND, SURE, SURER_BY = 0.7, 1.5, 0.25  # a kind above this for so many seconds counts for more
ORDINARY_MOTION, MOST_MOTION, MOST_ADDED = 0.1, 2.5, 0.8
MOST_STAY = 2.0
CONTRAST = 0.25  # in log colour, of a standing thing; the edge of shade is softer


def weigh_look(thing: Thing, seconds: float, anywhere: float, here: float, place_trust: float) -> None:
    """One look proves little, so the thing's score follows its looks over about a second."""
    place = (here - anywhere) * _ramp(here, PLACE_COUNTS_FROM, 0.5) * place_trust
    thing.place = min(place, follow(thing.place, place, seconds, PLACE_RISES))
    thing.last_kind = kind = anywhere + thing.place
    thing.kind = max(0.0, follow(thing.kind, kind, seconds, KIND_RISES if kind > thing.kind else KIND_FALLS))
    is_odd = thing.kind > ODD_KIND and not thing.standing
    thing.odd_kind_seconds = min(max(thing.odd_kind_seconds + (seconds if is_odd else -seconds), 0), 2 * SURE)


def weigh_motion(thing: Thing, seconds: float, heat: float) -> None:
    """The flow's errors are new in each frame: one frame counts for little, and many count for more."""
    heat *= _ramp(thing.departure, FAINT, CLEAR - FAINT)  # what hardly looks different is only light
    lasting, thing.last_heat = max(min(heat, thing.last_heat, MOST_MOTION), _alone(heat)), heat
    # The flow also loses a thing now and then. What is remembered over that gap cannot fire by itself.
    thing.motion = max(lasting, follow(min(thing.motion, MOST_ADDED), lasting, seconds, MOTION_FALLS))
    added = (min(lasting, 1) - ORDINARY_MOTION) * min(seconds, 0.5)
    thing.odd_motion_seconds = min(max(thing.odd_motion_seconds + added, 0), 1)


def substance(thing: Thing) -> float:
    """How surely what stands is a thing and no shade, from 0 to 1. Less is asked of what was brought."""
    least = FAINT if thing.brought and not thing.removed else CLEAR
    return min(_ramp(thing.departure, least - 0.1, 0.1), _ramp(thing.contrast, CONTRAST - 0.1, 0.1))


def stay_score(thing: Thing) -> float:
    """By its time alone. It counts once a look at the whole picture has shown its `substance`."""
    if not thing.standing or thing.looked_at == -math.inf:
        return 0.0
    strangeness = 1.0 if thing.removed else _ramp(thing.unfamiliarity, 0.3, 0.5)
    allowed: float = FAMILIAR_STAY * (STRANGE_STAY / FAMILIAR_STAY) ** strangeness
    return min((thing.undisturbed / allowed) ** 2, MOST_STAY)


def oddness(thing: Thing, is_active: bool, knows_view: bool) -> tuple[float, Oddity]:
    """A thing that only popped up and is not `is_active`, such as a lamp, is odd by staying alone."""
    if thing.standing and not thing.is_showing:
        return 0.0, Oddity.STAYING
    lasting = thing.kind * (1 + SURER_BY * _ramp(thing.odd_kind_seconds, SURE, SURE))
    kind = max(lasting, _alone(thing.last_kind))
    kind = max(0.0, kind if knows_view else kind - thing.place) * is_active
    movement = thing.motion + min(thing.motion, MOST_ADDED) * thing.odd_motion_seconds
    score, stay = max(kind, movement), stay_score(thing) * substance(thing) if thing.confirmed else 0.0
    if stay > min(score, 1):
        return max(score, stay), Oddity.REMOVED if thing.removed else Oddity.STAYING
    if movement > kind:
        return score, Oddity.MOVEMENT
    return score, Oddity.PLACE if thing.place > kind / 2 else Oddity.KIND


def follow(value: float, target: float, seconds: float, within: float) -> float:
    return target + (value - target) * math.exp(-seconds / within)


def _ramp(value: float, start: float, width: float) -> float:
    return min(max((value - start) / width, 0), 1)


def _alone(score: float) -> float:
    return MOST_ALONE * math.tanh(score / MOST_ALONE)
