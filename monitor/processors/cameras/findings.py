"""What is said, and shown, about a camera."""

from base64 import b64encode
from collections.abc import Sequence

import cv2
import numpy as np

from monitor.config.video import CameraConfig
from monitor.model.alerts import Finding, Kind, Severity
from monitor.model.reports import CameraProblem, Preview
from monitor.model.topics import Record
from pipelines.video.evidence import blanked, thumbnail
from pipelines.video.observation import Box, Observation, Oddity
from pipelines.video.picture import Pixels
from pipelines.video.regions import Region
from pipelines.video.signature import ViewChange

THUMBNAIL_SIDE, PREVIEW_SIDE = 480, 384
BEFORE = 3.0  # seconds at least between the picture from before a fault and its first sign
INFO, WARNING = Severity.INFO, Severity.WARNING
FAULTS = {
    ViewChange.COVERED: (Kind.CAMERA_COVERED, WARNING, "is covered or dark: check its lens and the lighting"),
    ViewChange.BLURRED: (Kind.CAMERA_BLURRED, WARNING, "is blurred: clean its lens, or set its focus"),
    ViewChange.DAMAGED: (
        Kind.CAMERA_DAMAGED,
        WARNING,
        "has a garbled or hidden band: check its network and its view",
    ),
    ViewChange.FROZEN: (
        Kind.CAMERA_FROZEN,
        WARNING,
        "keeps sending the same picture: restart it, or its recorder",
    ),
    ViewChange.LIGHT: (
        Kind.CAMERA_SCENE_CHANGED,
        INFO,
        "is lit as never before: check that this is expected",
    ),
    ViewChange.COLOUR: (
        Kind.CAMERA_SCENE_CHANGED,
        INFO,
        "changed its colours, as infrared does: check its picture",
    ),
    ViewChange.VIEW: (
        Kind.CAMERA_SCENE_CHANGED,
        WARNING,
        "shows another view: check whether it was moved or blocked",
    ),
}
# The namer replaces "something" by what is in the box, which says nothing of a thing that has gone.
ODDITIES = {
    None: "shows something unusual{where}",
    Oddity.KIND: "shows something{where}, unlike anything that it has learned",
    Oddity.PLACE: "shows something{where}, where nothing usually goes",
    Oddity.MOVEMENT: "shows something moving unusually{where}",
    Oddity.STAYING: "shows something left behind or staying{where}",
    Oddity.REMOVED: "shows that a thing has gone{where}",
    Oddity.HOUR: "shows something{where} at {why}",
}


def fault(name: str, change: ViewChange, fault_id: str, pictures: str | None) -> CameraProblem:
    kind, severity, advice = FAULTS[change]
    return {
        "kind": kind,
        "severity": severity,
        "summary": f"{name} {advice}.",
        "id": fault_id,
        "thumbnail": pictures,
    }


def silence(name: str) -> CameraProblem:
    summary = f"{name} has stopped sending frames: check its power, its network and its sender."
    return {"kind": Kind.CAMERA_SILENT, "summary": summary}


def blindness(name: str, settings: CameraConfig) -> CameraProblem:
    advice = (
        "lower its `threshold`"
        if settings.threshold is not None
        else "check its picture and its mask, or relearn it"
    )
    return {
        "kind": Kind.CAMERA_BLIND,
        "summary": f"{name} misses the simulated things of its self-test: {advice}.",
    }


def outlier(
    name: str,
    settings: CameraConfig,
    observation: Observation,
    region: Region,
    threshold: float,
    frame: Record,
    zone: str | None,
    why: str = "",
) -> Finding:
    sighting = region.sightings[0]
    box = None if observation.is_of_whole_frame else sighting.box
    where = f" in the zone {zone}" if zone else _where(box) if box else ""
    what = ODDITIES[sighting.oddity].format(where=where, why=why)
    return Finding(
        severity=Severity.WARNING,
        summary=f"{name} {what}: look at its picture.",
        labels=settings.labels,
        score=sighting.score,
        threshold=threshold,
        box=box,
        thumbnail=_thumbnail(frame, settings),
        heat=_rows(heat_bytes(observation, threshold)),
        details={"oddity": sighting.oddity, "part": str(region.slot or "")}
        | ({"zone": zone} if zone else {}),
    )


def intrusion(name: str, settings: CameraConfig, zone: str, box: Box, frame: Record | None) -> Finding:
    where, dwell = f"in the armed zone {zone}", settings.zones[zone].dwell
    what = f"staying {where} for {dwell:g} s" if dwell else where
    advice = "look at its picture" if frame else "check its recording, for the picture is lost"
    return Finding(
        severity=Severity.CRITICAL,
        summary=f"{name} shows something {what}: {advice}.",
        labels=settings.labels,
        box=box,
        thumbnail=_thumbnail(frame, settings) if frame else None,
        details={"zone": zone},
    )


def unguarded(name: str) -> CameraProblem:
    advice = "that needs a model from `train video`, and the weights that `oddwatch weights` fetches"
    return {"kind": Kind.CAMERA_BLIND, "summary": f"{name} cannot see into its armed zones: {advice}."}


def side_by_side(images: Sequence[Pixels], settings: CameraConfig) -> str:
    """One thumbnail, so that every receiver shows both."""
    shown = [blanked(image, settings.mask, THUMBNAIL_SIDE) for image in images]
    joined = np.hstack([cv2.resize(image, shown[-1].shape[1::-1]) for image in shown])
    return b64encode(thumbnail(joined, (), 2 * PREVIEW_SIDE)).decode()


def preview(
    settings: CameraConfig, time: float, image: Pixels, heat: Pixels | None, box: Box | None
) -> Preview:
    picture = b64encode(thumbnail(image, settings.mask, PREVIEW_SIDE)).decode()
    return {"time": time, "thumbnail": picture, "heat": _rows(heat), "box": box}


def heat_bytes(observation: Observation, threshold: float | None) -> Pixels | None:
    """From 0 for an ordinary cell to 255 at the threshold."""
    if threshold is None or (heat := observation.heat) is None:
        return None
    return np.asarray(np.clip(heat / max(threshold, 1e-6), 0, 1) * 255, np.uint8)


def _thumbnail(frame: Record, settings: CameraConfig) -> str:
    full_size = np.asarray(cv2.imdecode(np.frombuffer(frame.value or b"", np.uint8), cv2.IMREAD_COLOR))
    return b64encode(thumbnail(full_size, settings.mask, THUMBNAIL_SIDE)).decode()


def _where(box: Box) -> str:
    left, top, right, bottom = box
    row = ("top", "", "bottom")[min(2, int((top + bottom) * 1.5))]
    column = ("left", "", "right")[min(2, int((left + right) * 1.5))]
    return f" at the {f'{row} {column}'.strip() or 'centre'}"


def _rows(heat: Pixels | None) -> list[list[int]] | None:
    return None if heat is None else list(heat.tolist())
