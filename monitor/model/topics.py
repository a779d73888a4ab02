"""Every topic, and the records that are written to it and read from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple


class Topic(StrEnum):
    FRAMES = "frames"
    SMART = "smart"
    ALERTS = "alerts"
    REJECTED = "rejected"
    HEARTBEATS = "heartbeats"
    # The rest are internal.
    OPEN = "open"  # the last event of each open incident, which may outlast the alerts' retention
    OUTBOX = "outbox"  # events awaiting delivery; apart from the state, because they hold thumbnails
    VIDEO_STATE = "video-state"
    DISK_STATE = "disk-state"
    SITE_STATE = "site-state"
    CONTROL = "control"  # operators' orders, and workers' hand-overs
    SCORES = "scores"
    REPORTS = "reports"  # how each camera and worker is doing, every few seconds
    PREVIEWS = "previews"
    CLIPS = "clips"


class ExistingTopic(NamedTuple):
    """A topic that others write, and the input to which oddwatch copies it."""

    name: str
    into: Topic

    @property
    def job(self) -> str:
        return f"copy.{self.name}"


AnyTopic = Topic | ExistingTopic
INPUTS = {Topic.FRAMES: "video", Topic.SMART: "disks"}  # with the pipeline that scores each
COMPACTED = {Topic.OPEN, Topic.VIDEO_STATE, Topic.DISK_STATE, Topic.SITE_STATE, Topic.CONTROL}
OPTIONAL = {Topic.CLIPS}  # the daemon also runs on a cluster that lacks these
TOMBSTONE_SECONDS = 3600
UNREADABLE_HEADER = "oddwatch-unreadable"  # the bus gives such a record in place of some that it refused


Offsets = Mapping[int, int]  # by partition: the next record to read


class Message(NamedTuple):
    topic: Topic
    key: bytes | None
    value: bytes | None  # None deletes the key from a compacted topic
    time: float | None = None  # seconds since 1970, kept to the millisecond; now by default
    replay: bool = False  # recorded footage: never shed, and its end is no outage
    partition: int | None = None  # by key, if not given


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    time: float
    replay: bool = False
    topic_id: str = ""  # offsets count only within one id: a topic that is made again gets another
    headers: Sequence[tuple[str, bytes | None]] = ()

    def header(self, name: str) -> bytes | None:
        return next((value for key, value in reversed(self.headers) if key == name), None)


def records(batches: Iterable[list[Record]]) -> Iterator[Record]:
    return (record for batch in batches for record in batch)
