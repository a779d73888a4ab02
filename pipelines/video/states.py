"""A camera's states, what it does in each, and the events that lead from one to another."""

from enum import StrEnum
from typing import NamedTuple


class CameraState(StrEnum):
    LEARNING = "learning"
    WATCHING = "watching"
    BLIND = "blind"
    SETTLING = "settling"
    NEW_LIGHT = "new_light"
    NEW_VIEW = "new_view"
    COVERED = "covered"
    BLURRED = "blurred"
    FROZEN = "frozen"
    DAMAGED = "damaged"


class CameraEvent(StrEnum):
    """One follows from each frame. The value is the wording of the docs."""

    NO_MODEL = "The picture is sound, and there is no model yet"
    SEES = "The picture is sound, and the model passed its self-test"
    CANNOT_SEE = "The picture is sound, but the self-test fails at this threshold"
    DISTURBED = "The picture stalls, or starts to go wrong"
    RELIT = "The light or the colours change at a stroke"
    MOVED = "Another view has lasted 4 s"
    COVERED = "The picture has had no detail for 4 s"
    BLURRED = "The picture has been blurred for 4 s"
    FROZEN = "The picture has not changed for `frozen_after`"
    DAMAGED = "A band of the picture has been garbled for 12 s"


class Duties(NamedTuple):
    raises_outliers: bool
    learns: bool


S, E = CameraState, CameraEvent
NEW_SCENES = S.NEW_LIGHT, S.NEW_VIEW
FAULTS = S.COVERED, S.BLURRED, S.FROZEN, S.DAMAGED

DUTIES = {
    S.LEARNING: Duties(raises_outliers=False, learns=True),
    **dict.fromkeys([S.WATCHING, S.BLIND, *NEW_SCENES], Duties(raises_outliers=True, learns=True)),
    **dict.fromkeys([S.SETTLING, *FAULTS], Duties(raises_outliers=False, learns=False)),
}
# The same event leads to the same state from any other: the picture and the model decide, not the past.
TRANSITIONS = {
    E.NO_MODEL: S.LEARNING,
    E.SEES: S.WATCHING,
    E.CANNOT_SEE: S.BLIND,
    E.DISTURBED: S.SETTLING,
    E.RELIT: S.NEW_LIGHT,
    E.MOVED: S.NEW_VIEW,
    E.COVERED: S.COVERED,
    E.BLURRED: S.BLURRED,
    E.FROZEN: S.FROZEN,
    E.DAMAGED: S.DAMAGED,
}
