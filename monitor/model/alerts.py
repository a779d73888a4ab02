"""The alert contract: CloudEvents 1.0 in structured mode. The published schemas are generated from it."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

MAX_EVENT_BYTES = 63 * 1024  # under 64 KiB, also with the position that a reader adds
CONTENT_TYPE = "application/cloudevents+json"


class Explained(StrEnum):
    meaning: str

    def __new__(cls, value: str, meaning: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.meaning = value, meaning
        return member


class Kind(Explained):
    """What happened. Later versions may add kinds."""

    CAMERA_OUTLIER = "oddwatch.camera.outlier", "Something in view is unlike what this camera has learned."
    CAMERA_INTRUSION = "oddwatch.camera.intrusion", "Something moves or appears in an armed zone."
    CAMERA_SILENT = "oddwatch.camera.silent", "No frame has arrived for `silent_after`."
    CAMERA_FROZEN = "oddwatch.camera.frozen", "Frames arrive, but all show the very same picture."
    CAMERA_COVERED = "oddwatch.camera.covered", "The picture has lost its detail: covered, or in the dark."
    CAMERA_BLURRED = "oddwatch.camera.blurred", "The picture is much less sharp than it was."
    CAMERA_DAMAGED = "oddwatch.camera.damaged", "A band of the picture stays garbled or hidden."
    CAMERA_SCENE_CHANGED = "oddwatch.camera.scene_changed", "The whole view changed: new light, or moved."
    CAMERA_BLIND = "oddwatch.camera.blind", "It fails its self-test, or cannot see into an armed zone."
    DISK_OUTLIER = "oddwatch.disk.outlier", "The disk's recent readings are unlike those of healthy disks."
    DISK_FAILING = "oddwatch.disk.failing", "The disk itself reports that it is failing."
    DISK_DEGRADED = "oddwatch.disk.degraded", "The disk has damage, wear or heat that is past a limit."
    DISK_UNREADABLE = "oddwatch.disk.unreadable", "A device is there, but its SMART data cannot be read."
    DISK_MISSING = "oddwatch.disk.missing", "A disk that used to report has stopped."
    FLEET_CAMERAS = "oddwatch.fleet.cameras", "Several cameras went wrong together; `sources` names them."
    FLEET_DRIFT = "oddwatch.fleet.drift", "The disks as a population have moved away from their reference."
    FLEET_MISSING = "oddwatch.fleet.missing", "Many disks stopped reporting together, as if a collector died."
    FLEET_BEHIND = "oddwatch.fleet.behind", "A pipeline cannot keep up: it sheds frames, or alerts are late."
    FLEET_UNSCORED = "oddwatch.fleet.unscored", "A source, or a whole pipeline, has long gone without scores."
    FLEET_WEIGHTS = "oddwatch.fleet.weights", "A worker lacks pretrained weights, so its cameras see less."
    FLEET_UNDELIVERED = "oddwatch.fleet.undelivered", "A receiver keeps failing. Its alerts wait for it."
    FLEET_TEST = "oddwatch.fleet.test", "Somebody ran `oddwatch test-alert`. Nothing is wrong."

    @property
    def domain(self) -> str:
        """`camera`, `disk` or `fleet`."""
        return self.split(".")[1]

    @property
    def short(self) -> str:
        return self.removeprefix("oddwatch.")


class Severity(Explained):
    """How soon a person should look."""

    INFO = "info", "Worth a record. Nobody needs to act."
    WARNING = "warning", "Somebody should look."
    CRITICAL = "critical", "Somebody should act now: there is an intruder, or data is being lost."

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Reason(Explained):
    """Why an incident was resolved."""

    RECOVERED = "recovered", "The source is back to normal."
    SUPERSEDED = "superseded", "The trouble goes on under another incident, which describes it better."
    ACCEPTED = "accepted", "It now counts as normal: it lasted long enough, or an operator said so."
    ACKNOWLEDGED = "acknowledged", "An operator knows of it. A new incident opens if it gets worse."
    DISARMED = "disarmed", "The zone is not armed any more. Whatever was in it may still be there."
    RELEARNING = "relearning", "The source is being learned anew, so the old judgement no longer holds."
    RETIRED = "retired", "An operator retired, erased or removed the source."
    ENDED = "ended", "The source is gone, or its replay is over. It may not have recovered."


class NamedObject(BaseModel):
    """Something that the object detector found."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    label: str
    """Such as `person`, `car` or `dog`."""
    confidence: float
    """From 0 to 1."""
    box: tuple[float, float, float, float]


class Finding(BaseModel):
    """What a watch has to say about a source."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    severity: Severity
    summary: str
    """One sentence that a person can act on."""
    labels: dict[str, str] = {}
    """The source's own: from the config for a camera, from its readings for a disk."""
    score: float | None = None
    """Higher is more anomalous. Null for kinds that have no score."""
    threshold: float | None = None
    """The score at which this source fires."""
    box: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom, as fractions of the picture."""
    objects: list[NamedObject] | None = None
    """What is in `box`, the surest first. Absent if nothing could be named, which proves nothing."""
    thumbnail: str | None = None
    """A JPEG in base64, with masked areas blanked."""
    heat: list[list[int]] | None = None
    """Rows of cells over the picture, from 0 (usual) to 255 (at or past the threshold)."""
    attributes: list[dict[str, Any]] | None = None
    """The disk attributes that moved: `name` went `from` one value `to` another in `seconds`, against what is
    `usual`. `cause` is medium, cable, heat or telemetry."""
    sources: list[str] | None = None
    """Of a fleet incident: the sources affected, or the first hundred."""
    details: dict[str, Any] | None = None
    """More evidence, particular to the kind. For a camera, `zone` names the zone that the box is in."""


class AlertData(Finding):
    incident: str
    """The same from firing to resolved."""
    sequence: int = Field(ge=1)
    """Counts an incident's events from 1. The highest is the latest, whatever order they arrive in."""
    status: Literal["firing", "resolved"]
    """`firing` comes again if the incident gets worse. `resolved` is final, and has a `reason`."""
    started: AwareDatetime
    """The time of the incident's first event."""
    reason: Reason | None = None


class Alert(BaseModel):
    """One event of an incident."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    specversion: Literal["1.0"] = "1.0"
    id: str
    """A repeated delivery has the same id."""
    source: str = "/oddwatch"
    type: Kind
    subject: str
    """The camera, disk or part of the fleet."""
    time: AwareDatetime
    """By the subject's own clock, where it has one."""
    datacontenttype: Literal["application/json"] = "application/json"
    data: AlertData

    @property
    def zone(self) -> str | None:
        """Of an intrusion, or of an outlier that is in one."""
        return (self.data.details or {}).get("zone")

    def encode(self) -> bytes:
        """JSON within the size limit: evidence gives way, so that the alert itself never does."""
        data = self.data
        for bulky in ("heat", "thumbnail", "sources", "details", "attributes", "labels", None):
            event = self.model_dump_json(exclude={"data"}).encode()
            absent = {name for name, value in data if value is None} - {"score", "threshold"}
            encoded = b'%s,"data":%s}' % (event[:-1], data.model_dump_json(exclude=absent).encode())
            if len(encoded) <= MAX_EVENT_BYTES or bulky is None:
                break
            data = data.model_copy(update={bulky: AlertData.model_fields[bulky].default})
        return encoded

    def without_pictures(self) -> "Alert":
        return self._without("thumbnail", "heat")

    def without_evidence(self) -> "Alert":
        return self._without("thumbnail", "heat", "box", "objects", "attributes", "details")

    def _without(self, *fields: str) -> "Alert":
        if all(getattr(self.data, name) is None for name in fields):
            return self
        return self.model_copy(update={"data": self.data.model_copy(update=dict.fromkeys(fields))})


class Pulse(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    pipelines: list[str]
    """What this process scores, or stands by for."""
    interval: float
    """Seconds until the next heartbeat."""


class Heartbeat(BaseModel):
    """Sent by each process, and only while its scoring works."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str = "/oddwatch"
    type: Literal["oddwatch.heartbeat"] = "oddwatch.heartbeat"
    subject: str
    """The process: its host and its id."""
    time: AwareDatetime
    datacontenttype: Literal["application/json"] = "application/json"
    data: Pulse


def _kind(name: object) -> object:
    if not isinstance(name, str):
        return name
    known = {kind.short: kind for kind in Kind}
    if (short := name.lower().removeprefix("oddwatch.")) not in known:
        raise ValueError(f"unknown kind; use one of {', '.join(known)}")
    return known[short]


KIND_NAMES = Literal[tuple(name for kind in Kind for name in (kind.short, kind.value))]  # type: ignore[valid-type]


KindName = Annotated[Kind, BeforeValidator(_kind, json_schema_input_type=KIND_NAMES)]
