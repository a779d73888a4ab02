"""A camera as entries in the state topic: enough for another worker to carry on, and no pictures."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import count, takewhile
from typing import Any, NamedTuple

import msgpack

from monitor.model.state import decoding
from monitor.processors.cameras.camera import Camera
from monitor.processors.cameras.intrusions import Glimpse
from monitor.processors.cameras.presence import Presence
from pipelines.calibration import Calibration
from pipelines.errors import BadInput
from pipelines.storage import Format, LaterVersion
from pipelines.video.allowlist import Allowlist
from pipelines.video.background import Background
from pipelines.video.detector import Detector
from pipelines.video.learned_hours import LearnedHours
from pipelines.video.learning import Learner
from pipelines.video.model import CameraModel
from pipelines.video.sample import SEGMENT

FORMAT = 2
BACKGROUND_FORMAT = Format("camera background", 1)
# Each is followed by the camera's name, which is how the engine finds a camera's entries when it moves.
CAMERA, MODEL, ALLOWLIST, BACKGROUND, SAMPLE_PART = (
    "camera/",
    "model/",
    "sights/",
    "background/",
    "sample-{}/",
)
HOURS, GLIMPSES = "hours/", "glimpses/"
DISMISSED = "dismissed"
log = logging.getLogger(__name__)


class Entry(NamedTuple):
    version: object  # differs whenever the entry is worth writing again
    encode: Callable[[], bytes]


def entries(camera: Camera) -> dict[str, Entry]:
    presence, life = camera.presence, camera.life
    health, learner, allowlist = life.health, life.learner, life.allowlist
    pace = round((presence.interval or 0) / 5)
    version = presence.gone, presence.replay, presence.listed, presence.quiet // 3600, pace
    scenes = health.scenes, health.scenes.revision, health.fault, health.is_approved, health.knows_view

    def fields() -> bytes:
        footage = {"learned": learner.learned, "unlearned": learner.unlearned}
        return pack({"presence": asdict(presence), "health": health.stored(), **footage})

    found = {CAMERA: Entry((*version, *scenes, learner.model, learner.unlearned // 300), fields)}
    if learner.model:
        found[MODEL] = Entry(learner.model, learner.model.to_bytes)
    if allowlist.revision:
        found[ALLOWLIST] = Entry((allowlist, allowlist.revision), lambda: pack(allowlist.stored()))
    if life.hours.has_watched:
        found[HOURS] = Entry(life.hours.version, lambda: pack(life.hours.stored()))
    if glimpses := camera.intrusions.glimpses:
        found[GLIMPSES] = Entry(glimpses, partial(pack, glimpses))
    if background := life.background:
        found[BACKGROUND] = Entry(
            life.background_version, partial(BACKGROUND_FORMAT.pack, {}, background._asdict())
        )
    found |= {
        SAMPLE_PART.format(n): Entry(part, partial(bytes, part)) for n, part in enumerate(learner.parts)
    }
    return {prefix + camera.name: entry for prefix, entry in found.items()}


def restore(camera: Camera, state: Mapping[str, bytes], detector: Detector) -> bool:
    """Says whether the entries were in the present format; else all must be written again."""
    life = camera.life
    with decoding(name := CAMERA + camera.name):
        version, fields = unpack(state[name], _named_camera)
        camera.presence = Presence(**fields["presence"])
        life.health.restore(fields["health"])
    if (name := ALLOWLIST + camera.name) in state:
        with decoding(name):
            life.allowlist = Allowlist.restored(unpack(state[name], _named_allowlist)[1])
    if (name := HOURS + camera.name) in state:
        with decoding(name):
            life.hours = LearnedHours.restored(unpack(state[name])[1])
    try:
        _restore_learning(camera, state, detector, fields, version)
    except LaterVersion:  # learning anew would overwrite it
        with decoding(MODEL + camera.name):
            raise
    except BadInput as reason:
        log.warning("camera %s is learned anew: %s", camera.name, reason)
    camera.resume_incidents()
    return version == FORMAT


def raise_glimpses(camera: Camera, state: Mapping[str, bytes]) -> None:
    """Not for a camera that is inherited: its old shard raises them, and has their pictures."""
    if (name := GLIMPSES + camera.name) in state:
        with decoding(name):
            stored = unpack(state[name])[1]
            camera.intrusions.raise_glimpses({zone: Glimpse(*each) for zone, each in stored.items()})


def pack(content: object) -> bytes:
    return bytes(msgpack.packb([FORMAT, content]))


def unpack(entry: bytes, from_format_1: Callable[[Any], Any] = lambda same: same) -> tuple[int, Any]:
    version, content = msgpack.unpackb(entry)
    if version not in (1, FORMAT):
        raise BadInput(f"it has format {version}; this oddwatch reads up to {FORMAT}")
    return version, from_format_1(content) if version == 1 else content


def _restore_learning(
    camera: Camera, state: Mapping[str, bytes], detector: Detector, fields: dict[str, Any], version: int
) -> None:
    life = camera.life
    if stored := state.get(MODEL + camera.name):
        model = CameraModel.from_bytes(stored)
        detector.check(model)
        life.learner = Learner(camera.settings.learn_for, _uninflated(model) if version == 1 else model)
        life.learner.learned, life.learner.unlearned = fields["learned"], fields["unlearned"]
    else:
        names = takewhile(state.__contains__, (SAMPLE_PART.format(n) + camera.name for n in count()))
        life.learner.resume([state[name] for name in names])
    if stored := state.get(BACKGROUND + camera.name):
        life.background = Background(**BACKGROUND_FORMAT.unpack(stored)[1])


def _uninflated(model: CameraModel) -> CameraModel:
    """Format 1 added live stretches, incidents among them, to the held-out ones. Those are shorter."""
    held_out = tuple(stretch for stretch in model.calibration.stretches if stretch[-1, 0] < SEGMENT)
    return replace(model, calibration=Calibration(held_out, SEGMENT * len(held_out)))


def _named_camera(stored: list[Any]) -> dict[str, Any]:
    """Format 1 had no field names."""
    presence, ((known, suspects, approved), fault, is_approved, frozen_at, _), learned = stored

    def signature(values: list[Any]) -> dict[str, Any]:
        return dict(zip(("measures", "layout", "colour"), values, strict=True))

    scenes = {
        "known": list(map(signature, known)),
        "suspects": {name: signature(values) for name, values in suspects.items()},
        "approved": {name: signature(values) for name, values in approved.items()},
    }
    health = {
        "scenes": scenes,
        "fault": fault,
        "fault_id": "",
        "is_approved": is_approved,
        "knows_view": True,
        "frozen_at": frozen_at,
    }
    return {"presence": presence, "health": health, "learned": learned, "unlearned": 0.0}


def _named_allowlist(stored: list[Any]) -> list[dict[str, Any]]:
    return [
        {"incident": incident, "is_normal": is_normal, "cells": cells, "features": b""}
        for incident, is_normal, cells in stored
    ]
