"""Turns what an operator asks for into an order, or says why that would do nothing."""

import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from monitor.config.fields import Duration
from monitor.control.lookup import Lookup
from monitor.model.alerts import Kind, KindName
from monitor.model.arming import ARMING
from monitor.model.hours import Weekly
from monitor.model.orders import Action, Order
from monitor.views.status import CameraStatus
from pipelines.errors import BadInput

ACCEPTABLE = (
    Kind.CAMERA_OUTLIER,
    Kind.CAMERA_COVERED,
    Kind.CAMERA_BLURRED,
    Kind.CAMERA_DAMAGED,
    Kind.CAMERA_SCENE_CHANGED,
)
ACKNOWLEDGEABLE = tuple(kind for kind in Kind if kind.domain == "disk")
LONGEST = 3650 * 86400
Text = Annotated[str, Field(max_length=1000)]


class OrderRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    action: Action
    target: Text | None = None
    """A source; for `acknowledge` and `normal`, an incident too. `silence`, `arm` and `disarm` need none."""
    kind: KindName | None = None
    labels: dict[Text, Text] = Field({}, max_length=32)
    zone: Text | None = None
    duration: Duration | None = Field(None, le=LONGEST, alias="for")
    until: AwareDatetime | None = None
    weekly: Weekly | None = None
    author: Text = ""
    comment: Text = ""


def make_order(fields: Mapping[str, Any], lookup: Lookup, now: datetime) -> Order:
    try:
        request = OrderRequest.model_validate(fields)
    except ValidationError as refusal:
        error = refusal.errors()[0]
        where = error["loc"][0] if error["loc"] else "the request"
        raise BadInput(f"{where}: {error['msg'].removeprefix('Value error, ')}") from None
    if request.action == "silence":
        specific = _silence(request, lookup, now)
    elif request.action in ARMING:
        specific = _arming(request, lookup, now)
    else:
        specific = _target_of(request, lookup)
    specific["format"] = 2 if specific.get("zone") else 1
    signed = request.model_dump(include={"action", "author", "comment"})
    return Order(id=secrets.token_hex(4), created=now, **signed, **specific)


def camera_obstacle(action: str, camera: CameraStatus) -> str | None:
    """Why that order would do nothing to this camera."""
    if action == "relearn" and camera.get("pinned"):
        return "is pinned to a model file: remove its `model` from the config first"
    if action == "retire" and camera["is_listed"] and camera["is_sending"]:
        return "is listed in the config and still sends frames: take it out of `video.cameras` first"
    if action != "erase" and camera["state"] == "retired":
        return "is retired"
    if action == "relearn" and camera["state"] == "no_frames" and "arrival" not in camera:
        return "has sent no frame, so it has learned nothing"
    return None


def _end(request: OrderRequest, now: datetime) -> datetime | None:
    if request.duration is not None and request.until:
        raise BadInput("give `for` or `until`, not both")
    ends = request.until if request.duration is None else now + timedelta(seconds=request.duration)
    if ends and ends <= now:
        raise BadInput("that order would be over already")
    if ends and (ends - now).total_seconds() > LONGEST:
        raise BadInput("an order lasts ten years at most")
    return ends


def _arming(request: OrderRequest, lookup: Lookup, now: datetime) -> dict[str, Any]:
    if request.kind or request.weekly:
        raise BadInput(f"`{request.action}` takes no kind or weekly hours; a zone's hours are in the config")
    lookup.check_zones(request.target, request.labels, request.zone)
    scope = request.model_dump(include={"labels", "zone"})
    return {"source": request.target, "domain": "camera", "ends": _end(request, now), **scope}


def _silence(request: OrderRequest, lookup: Lookup, now: datetime) -> dict[str, Any]:
    ends = _end(request, now)
    if ends is None and request.weekly is None:
        raise BadInput("a silence needs an end, such as --for 2h, or weekly hours")
    if request.zone is not None:
        lookup.check_zones(request.target, request.labels, request.zone)
    if request.target is not None:
        lookup.domain_of(request.target, ("camera", "disk", "fleet"))
    for name, value in request.labels.items():
        lookup.check_label(name, value)
    return {
        "source": request.target,
        "ends": ends,
        **request.model_dump(include={"kind", "labels", "zone", "weekly"}),
    }


def _target_of(request: OrderRequest, lookup: Lookup) -> dict[str, Any]:
    if request.target is None:
        raise BadInput(f"name what to {request.action}")
    if request.action not in ("acknowledge", "normal"):
        return _source(request.action, request.target, lookup)
    alert = lookup.incident(request.target, ACCEPTABLE if request.action == "normal" else ACKNOWLEDGEABLE)
    if request.action == "acknowledge" and not lookup.is_open(alert.data.incident):
        raise BadInput(f"that incident of {alert.subject} is over, so there is nothing to acknowledge")
    about = {
        "incident": alert.data.incident,
        "kind": alert.type,
        "fault": (alert.data.details or {}).get("fault"),
    }
    return {"source": alert.subject, "domain": alert.type.domain, **about}


def _source(action: str, name: str, lookup: Lookup) -> dict[str, Any]:
    domain = lookup.domain_of(name, ("camera", "disk"))
    if domain == "camera" and (camera := lookup.cameras().get(name)):
        if obstacle := camera_obstacle(action, camera):
            raise BadInput(f"{name} {obstacle}")
    elif domain == "disk" and action != "erase" and not lookup.has_disk(name):
        raise BadInput(f"{name} is retired or forgotten: only its past alerts are left, for `erase`")
    return {"source": name, "domain": domain}
