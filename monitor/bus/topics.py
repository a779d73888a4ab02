"""Every topic, and how long it keeps its records."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.config.root import Retention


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
    CONTROL = "control"  # operators' orders
    SCORES = "scores"
    REPORTS = "reports"  # how each camera and worker is doing, every few seconds
    PREVIEWS = "previews"


INPUTS = {Topic.FRAMES: "video", Topic.SMART: "disks"}  # with the pipeline that scores each
COMPACTED = {Topic.OPEN, Topic.VIDEO_STATE, Topic.DISK_STATE, Topic.SITE_STATE, Topic.CONTROL}
TOMBSTONE_SECONDS = 3600


def kept_for(topic: Topic, retention: "Retention") -> float:
    """Seconds for which a topic that is not compacted keeps a record."""
    return {
        Topic.FRAMES: retention.frames,
        Topic.SMART: 30 * 86400,
        Topic.ALERTS: retention.alerts,
        Topic.OUTBOX: retention.alerts,
        Topic.REJECTED: 7 * 86400,
        Topic.SCORES: retention.scores,
        Topic.HEARTBEATS: 3600,
        Topic.REPORTS: 600,
        Topic.PREVIEWS: 120,
    }[topic]
