"""The scenes that one camera is known to show: day, dusk, infrared, the lamp on and off."""

from collections import deque
from typing import Any, Self

import numpy as np

from pipelines.video.signature import DOWN, TILES, Array, Signature, ViewChange

MOST_SCENES = 24
RECENT = 3.0  # seconds; what changes too little over twice this is drifting, as daylight does
STROKE = 1.0  # seconds
NEW_SCENE = {ViewChange.LIGHT, ViewChange.COLOUR, ViewChange.VIEW}


class Scenes:
    def __init__(self) -> None:
        self.known: list[Signature] = []  # the one last seen comes first
        self.revision = 0  # grows when there is something to store
        self.drifted = False  # the last signature became a scene, because it was reached gradually
        self.switched: ViewChange | None = (
            None  # by which the last signature reached a known scene at a stroke
        )
        self._suspects: dict[str, Signature] = {}  # of the latest faults, by id; and of the last of each kind
        self._approved: dict[str, Signature] = {}  # those that a person called normal, by incident
        self._recent: deque[Signature] = deque(maxlen=2)  # sound signatures, RECENT apart
        self._earlier: tuple[float, Signature] | None = None
        self._last: Signature | None = None
        self._sound_at = 0.0
        self._damage: Array = np.zeros(DOWN, bool)  # rows of tiles
        self._jumped = False  # from one signature to the next, since the last sound one
        self._steadiness = np.full(TILES, 0.75)

    def compare(self, time: float, signature: Signature, seen: Array) -> ViewChange | None:
        """What is wrong with this signature or new about it, if anything."""
        due = self._earlier is None or time - self._earlier[0] >= RECENT
        if due:
            self._weigh_tiles(time, signature)
        change = self._place(signature, seen, seen & (self._steadiness > 0.7))
        if (change is None or self._damage.any()) and self._is_damaged(time, signature):
            change = ViewChange.DAMAGED
        self._last = signature
        if change is None:
            self._sound_at, self._jumped = time, False
        if change is None and (due or self.switched):
            self._recent.extend([signature] * (2 if self.switched else 1))
        return change

    def add(self, signature: Signature) -> None:
        self.known = [signature, *self.known[: MOST_SCENES - 1]]
        self.revision += 1

    def suspect(self, names: list[str], signature: Signature) -> None:
        others = [item for item in self._suspects.items() if item[0] not in names]
        self._suspects = dict([*others, *((name, signature) for name in names)][-MOST_SCENES:])
        self.revision += 1

    def approve(self, incident: str, suspect: str) -> bool:
        """That fault's picture becomes a scene to learn, such as a room that is dark by night."""
        if signature := self._suspects.get(suspect):
            self._approved = dict([*self._approved.items(), (incident, signature)][-MOST_SCENES:])
            self.revision += 1
        return signature is not None

    def disapprove(self, incident: str) -> bool:
        if signature := self._approved.pop(incident, None):
            self.known = [scene for scene in self.known if not _shows(scene, signature, signature.light > 0)]
            self.revision += 1
        return signature is not None

    def is_approved(self, signature: Signature, seen: Array) -> bool:
        return any(_shows(signature, approved, seen) for approved in self._approved.values())

    def is_partly_hidden(self, signature: Signature, seen: Array) -> bool:
        return bool(self.known) and signature.hides_part_of(self.known[0], seen)

    def stored(self) -> dict[str, Any]:
        return {
            "known": [signature.stored() for signature in self.known],
            "suspects": {name: signature.stored() for name, signature in self._suspects.items()},
            "approved": {name: signature.stored() for name, signature in self._approved.items()},
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        scenes = cls()
        scenes.known = [Signature.restored(**fields) for fields in stored["known"]]
        scenes._suspects, scenes._approved = (
            {name: Signature.restored(**fields) for name, fields in stored[part].items()}
            for part in ("suspects", "approved")
        )
        return scenes

    def resume(self) -> None:
        """After a gap in the footage, in which the light may well have drifted."""
        self._recent.clear()

    def _place(self, signature: Signature, seen: Array, votes: Array) -> ViewChange | None:
        def sudden() -> ViewChange | None:
            """A lamp switches between two signatures. The sun takes seconds to come out."""
            change = signature.change_from(self._recent[0], votes) if self._recent else None
            self._jumped |= self._last is None or signature.change_from(self._last, votes) is not None
            return change if self._jumped or change is not ViewChange.LIGHT else None

        self.switched, self.drifted = None, False
        for rank, scene in enumerate(self.known):
            if _shows(signature, scene, votes):
                self.switched = sudden() if rank > 0 else None
                self.known.insert(0, self.known.pop(rank))
                return None
        if self.is_approved(signature, seen):
            return ViewChange.LIGHT
        if signature.is_blank:
            return ViewChange.COVERED
        if self.known:
            change = signature.change_from(self.known[0], votes)
            self.drifted = (
                (not sudden() and change in NEW_SCENE) if self._recent else change is ViewChange.LIGHT
            )
            if not self.drifted:
                return change
        self.add(signature)
        return None

    def _is_damaged(self, time: float, signature: Signature) -> bool:
        """A key frame that lost bytes garbles a band at a stroke, which then holds still as no lorry does."""
        rows = self._damage
        if self._last and rows.any():
            same, shaped = signature.agreement(self._last)
            rows = rows & ((shaped & ~same).reshape(DOWN, -1).mean(1) <= 0.25)
        elif self._last and time - self._sound_at <= STROKE:
            rows = signature.garbled_rows(self._last)
            rows &= rows[-1] or rows.sum() > 1  # a decoder loses its way until the end of the slice
        for scene in (*self.known, *self._approved.values()) if rows.any() else ():
            rows = rows & signature.garbled_rows(scene)
        self._damage = rows
        return bool(rows.any())

    def _weigh_tiles(self, time: float, signature: Signature) -> None:
        """Tiles whose shapes never hold still, such as water, a screen or a crowd, lose their vote."""
        if self._earlier:
            earlier = self._earlier[1]
            same, shaped = signature.agreement(earlier)
            self._steadiness += 0.1 * (same - self._steadiness) * (shaped & earlier.agreement(signature)[1])
        self._earlier = time, signature


def _shows(signature: Signature, scene: Signature, votes: Array) -> bool:
    return signature.change_from(scene, votes) is None and signature.is_blank == scene.is_blank
