"""How each camera, worker and receiver is doing, as it says every few seconds on the reports topic."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, NotRequired, TypedDict

import orjson

from monitor.model.topics import Message, Record, Topic
from pipelines.errors import BadInput

CAMERA, ROLL, WORKER, RECEIVER = "camera/", "roll/", "worker/", "receiver/"
State = Literal["learning", "watching", "ended", "retired", "erased"]


class CameraProblem(TypedDict):
    kind: str  # an alert type
    summary: str
    severity: NotRequired[str]  # a warning by default
    id: NotRequired[str]  # of a fault in the picture, by which it can be called normal
    thumbnail: NotRequired[str | None]  # before and after, in the first reports of that fault


class CameraReport(TypedDict):
    """On the reports topic under `camera/<name>`: every two seconds, and at once on a change."""

    state: State  # `retired` and `erased` are last reports; `ended` follows a replay
    progress: float  # of learning, from 0 to 1
    pinned: bool
    motion: bool  # false while the feed is too slow for motion, and only appearance counts
    extrapolated: bool  # the footage so far is too short to show the alert rate asked for
    score: float | None  # the highest since the last report
    threshold: float | None
    firing: bool  # an outlier incident is open
    sensitivity: NotRequired[float | None]  # the smallest share of the picture that the self-test caught
    knows_view: NotRequired[bool]  # false from a turn until it has learned the traffic there
    deep_looks: NotRequired[float | None]  # 1 while every deep look is taken; less under load
    zones: NotRequired[dict[str, bool]]  # whether each is armed
    intruded: NotRequired[list[str]]  # the zones with an open intrusion
    fps: float | None
    labels: dict[str, str]
    health: CameraProblem | None
    accepted: bool  # the last trouble ended by being taken as normal
    arrival: float  # of the last frame, by the worker's clock
    shard: int
    # For a weekday and a weekend day: each hour's share of days in use, and whether use then alerts.
    week: NotRequired[list[list[tuple[float | None, bool]]]]


class Expected(TypedDict):
    silent_after: float
    labels: dict[str, str]


class ShardReport(TypedDict):
    """Under `roll/<shard>`, so that a listed camera can be missed although no shard ever had it."""

    caught_up: bool
    expected: dict[str, Expected] | None  # from shard 0 only


class Preview(TypedDict):
    """On the previews topic under the camera's name; the pictures are as in an alert. Erasing sends `{}`."""

    time: float
    thumbnail: str
    heat: list[list[int]] | None
    box: tuple[float, float, float, float] | None


class WorkerReport(TypedDict):
    """Under `worker/<process>/<job>`, every second. Counts are since the process started."""

    job: str
    worker: str
    partitions: list[int]  # none on a standby
    scored: int
    shed: int
    rejected: int
    lag_seconds: float
    lag_records: int
    shedding: bool
    refused: dict[str, dict[str, Any]]  # by source, its run of rejected records
    problem: NotRequired[str | None]  # what keeps it from working as it should
    lacks: NotRequired[str | None]  # weights that it works without
    device: NotRequired[str | None]


class ReceiverReport(TypedDict):
    """Counts are since this worker took over."""

    error: str | None  # why something is still undelivered
    failing_since: float | None
    failures: int
    delivered: int
    tests: list[str]  # the last test incidents that reached it


def note(topic: Topic, key: str, content: Mapping[str, Any]) -> Message:
    return Message(topic, key.encode(), orjson.dumps(content))


def supersedes(report: Mapping[str, Any], known: Mapping[str, Any]) -> bool:
    """A camera that moved to another partition is reported by both. The one that gets its frames is right."""
    return bool(report["shard"] == known["shard"] or report["arrival"] > known["arrival"])


Report = dict[str, Any]


FIELDS = {
    CAMERA: CameraReport.__required_keys__,
    ROLL: ShardReport.__required_keys__,
    RECEIVER: ReceiverReport.__required_keys__,
    WORKER: WorkerReport.__required_keys__,
}


def parse(record: Record) -> tuple[str, Report]:
    """Its key, and a report that has every field of its kind."""
    with suppress(ValueError, TypeError, KeyError):
        key, report = (record.key or b"").decode(), dict(orjson.loads(record.value or b""))
        if FIELDS[key[: key.index("/") + 1]] <= report.keys():
            return key, report
    raise BadInput("not a worker's report")


def readable(records: Iterable[Record]) -> Iterator[tuple[str, Report]]:
    for record in records:
        with suppress(BadInput):
            yield parse(record)
