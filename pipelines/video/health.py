"""Whether a camera's picture can be trusted. Times are seconds of footage, and never go back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pipelines.video.grid import HEIGHT, WIDTH
from pipelines.video.mask import Polygon, rasterise
from pipelines.video.picture import Picture
from pipelines.video.scenes import NEW_SCENE, Scenes
from pipelines.video.signature import TILES, Array, Signature, ViewChange, seen_tiles

CHECK_EVERY = 0.5
CONFIRM = 4.0  # a camera that switches to infrared is black, then white, for a second or two
DAMAGE_LASTS = 12.0  # before it is a fault: the next key frame usually mends it sooner
RECURS = 0.25  # seconds that a sound second takes off that; so damage for over a fifth of the time adds up
SETTLE = 6  # sound checks after a disturbance, until the detector's short memory is clear of it
RESTLESS = 4 * SETTLE  # checks without a fault or a rest, after which disturbances are part of the scene
STALL = 1.0  # seconds of the same picture that are more than a repeated frame
MEMORY = 3600.0  # for which a repeated picture, or a change that was reported, is kept in mind
PATIENCE = 20  # times longer before a camera that does repeat its picture counts as frozen


class Stillness:
    """A live sensor's noise changes some pixel in every frame, however empty the room.

    But an encoder may repeat a still picture until its next key frame; such a camera is given longer.
    """

    def __init__(self, frozen_at: int | None = None) -> None:
        self._checksum = frozen_at
        self._since = self._lively_from = -math.inf  # the latter is when a repeat becomes out of character
        self._same_for = 0.0

    def update(self, time: float, checksum: int, frozen_after: float) -> tuple[bool, bool]:
        """Whether the picture may be frozen, and whether it is."""
        limit = frozen_after * (1 if self._since >= self._lively_from else PATIENCE)
        if checksum != self._checksum:
            if self._checksum is None:
                self._lively_from = time + STALL
            elif STALL <= self._same_for < frozen_after * PATIENCE:
                self._lively_from = time + MEMORY
            self._checksum, self._since = checksum, time
        self._same_for = time - self._since
        return self._same_for >= STALL and limit == frozen_after < math.inf, self._same_for >= limit


class Health:
    def __init__(self) -> None:
        self.scenes = Scenes()
        self.signature: Signature | None = None
        self.change: ViewChange | None = None  # in the last check
        self.fault: ViewChange | None = None  # a change that has lasted
        self.fault_id = ""  # by which an operator can call its picture normal
        self.is_approved = False  # it is a scene that an operator has called normal
        self.recurs = False  # it is a change of light, and one was reported within the hour
        self.accepted = False  # the last fault ended by being taken as normal
        self.turned_at = -math.inf  # from one known view to another
        self.knows_view = True  # else the model has not yet learned the traffic since the camera turned
        self._seen: Array = np.ones(TILES, bool)
        self._frozen_after, self._fixed_view = math.inf, True
        self._stillness = Stillness()
        self._checked = self._relit = -math.inf
        self._changed = self._doubt = self._damaged_for = 0.0
        self._disturbance: ViewChange | None = None
        self._unsettled = self._waited = 0

    def configure(self, mask: Sequence[Polygon], frozen_after: float, *, fixed_view: bool = True) -> None:
        """Without a `fixed_view` any frame may show something else, and only a freeze can be told."""
        self._fixed_view = fixed_view
        self._seen, self._frozen_after = seen_tiles(rasterise(mask, WIDTH, HEIGHT)), frozen_after

    @property
    def is_new_scene(self) -> bool:
        return self.fault in NEW_SCENE

    @property
    def disturbance(self) -> ViewChange | None:
        """A change that is too young to be a fault, or has only just ended."""
        return self._disturbance if self._unsettled and self._waited <= RESTLESS else None

    def is_due(self, time: float) -> bool:
        return time - self._checked >= CHECK_EVERY

    def check(self, time: float, picture: Picture, frame_id: str = "") -> None:
        self.signature = signature = Signature.of(picture, self._seen)
        change = self.scenes.compare(time, signature, self._seen) if self._fixed_view else None
        self.turned_at = time if self.scenes.switched is ViewChange.VIEW else self.turned_at
        change = self._with_recurring_damage(time, change)
        stalled, frozen = self._stillness.update(time, signature.checksum, self._frozen_after)
        if frozen and self._seen.any() and change is not ViewChange.COVERED:
            change, self._doubt = ViewChange.FROZEN, CONFIRM
        if self._has_lasted(time, change):
            self._confirm(time, signature, frame_id)
        self._settle(signature, stalled)

    def accept(self, signature: Signature) -> None:
        """Takes a picture as one of the camera's scenes."""
        self.scenes.add(signature)
        if self.is_new_scene:
            self.change, self.fault, self._doubt, self.accepted = None, None, 0.0, True
            self._unsettled = 0

    def approve(self, incident: str, fault_id: str, is_normal: bool) -> bool:
        """An operator's word on a fault. Says whether its picture is still remembered."""
        is_known = self.scenes.approve(incident, fault_id) if is_normal else self.scenes.disapprove(incident)
        if self.is_new_scene and self.signature:
            self.is_approved = self.accepted = self.scenes.is_approved(self.signature, self._seen)
        return is_known

    def stored(self) -> dict[str, Any]:
        return {
            "scenes": self.scenes.stored(),
            "fault": self.fault,
            "fault_id": self.fault_id,
            "is_approved": self.is_approved,
            "knows_view": self.knows_view,
            "frozen_at": self.signature.checksum
            if self.signature and self.fault is ViewChange.FROZEN
            else None,
        }

    def restore(self, stored: dict[str, Any]) -> None:
        self.scenes = Scenes.restored(stored["scenes"])
        self.fault_id, self.is_approved = stored["fault_id"], stored["is_approved"]
        self.knows_view = stored["knows_view"]
        if stored["fault"]:
            self.fault, self._doubt = ViewChange(stored["fault"]), CONFIRM
        if stored["frozen_at"] is not None:
            self._stillness = Stillness(stored["frozen_at"])

    def _with_recurring_damage(self, time: float, change: ViewChange | None) -> ViewChange | None:
        """Each spell of damage suspends judging, so many short ones blind a camera as a long one does."""
        passed = min(time - self._checked, CONFIRM / 2) * (1 if change is ViewChange.DAMAGED else -RECURS)
        self._damaged_for = min(max(self._damaged_for + passed, 0), DAMAGE_LASTS + 1)
        return change or (ViewChange.DAMAGED if self._damaged_for >= DAMAGE_LASTS else None)

    def _has_lasted(self, time: float, change: ViewChange | None) -> bool:
        """Doubt builds twice as fast as it fades, so that a picture that comes and goes is one fault."""
        passed = min(time - self._checked, CONFIRM / 2)  # one frame alone confirms nothing
        if change is not self.change:
            self._changed = time
            # A shaking camera is blurred or aside for a frame at a time.
            passed *= change not in (ViewChange.VIEW, ViewChange.BLURRED)
        passed *= CONFIRM / DAMAGE_LASTS if change is ViewChange.DAMAGED else 1
        self._checked, self.change = time, change
        self._doubt = min(max(self._doubt + (passed if change else -passed / 2), 0), CONFIRM)
        if change is None and self._doubt <= CONFIRM / 2:
            self.fault = None
        is_steady = self.fault is None or time - self._changed >= CONFIRM
        return change is not None and change is not self.fault and self._doubt == CONFIRM and is_steady

    def _settle(self, signature: Signature, stalled: bool) -> None:
        """Someone close to the lens is for the detector to report, unless they stay there."""
        may_pass = self.change not in (None, ViewChange.DAMAGED) and not self.fault
        passing = may_pass and self.scenes.is_partly_hidden(signature, self._seen)
        switched = ViewChange.LIGHT if self._fixed_view and self.scenes.switched else None
        if now := (None if passing else self.change) or (ViewChange.FROZEN if stalled else switched):
            brief = {ViewChange.FROZEN: 1, ViewChange.DAMAGED: min(self._unsettled + 2, SETTLE)}
            self._disturbance, self._unsettled = now, brief.get(now, SETTLE)
        else:
            self._unsettled = max(0, self._unsettled - 1)
        is_explained = self.fault or stalled or self.change is ViewChange.DAMAGED
        self._waited = self._waited + 1 if self._unsettled and not is_explained else 0

    def _confirm(self, time: float, signature: Signature, frame_id: str) -> None:
        self.fault, self.fault_id = self.change, frame_id
        is_light = self.fault in (ViewChange.LIGHT, ViewChange.COLOUR)
        self.recurs = is_light and time - self._relit < MEMORY
        self._relit = time if is_light and not self.recurs else self._relit
        self.is_approved = self.accepted = self.is_new_scene and self.scenes.is_approved(
            signature, self._seen
        )
        self.scenes.suspect([frame_id, str(self.fault)], signature)
