"""The record of scores, from which `tune` replays incidents and the console draws its plots."""

import zlib
from array import array
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import msgpack

from monitor.model.alerts import Kind
from monitor.model.topics import Message, Topic
from pipelines.errors import BadInput
from pipelines.trigger import Level, Persistence

FORMAT = 2


@dataclass(slots=True)
class Series:
    """Consecutive scores of one source under one rule. NaN stands where something else ended the incident."""

    kind: Kind
    source: str
    level: Level
    persistence: Persistence
    labels: dict[str, str]
    times: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    part: str = ""  # of the source, as in its incidents
    interval: float = 0.0  # seconds that each score stands for by itself: see `Persistence.at_interval`

    def encode(self) -> bytes:
        milliseconds = [0, *(round(time * 1000) for time in self.times)]
        fields = {
            "format": FORMAT,
            "kind": self.kind,
            "source": self.source,
            "part": self.part,
            "interval": self.interval,
            "level": _named(self.level),
            "persistence": _named(self.persistence),
            "labels": self.labels,
            "steps": [later - earlier for earlier, later in pairwise(milliseconds)],
            "scores": array("f", self.scores).tobytes(),
        }
        return zlib.compress(msgpack.packb(fields), 1)

    @classmethod
    def decode(cls, value: bytes) -> "Series":
        stored = msgpack.unpackb(zlib.decompress(value), use_list=False)
        version = stored["format"] if isinstance(stored, dict) else stored[0]
        if version not in (1, FORMAT):
            raise BadInput(f"recorded scores have format {version}; this oddwatch reads up to {FORMAT}")
        fields = _from_format_1(*stored[1:]) if version == 1 else stored
        return cls(
            kind=Kind(fields["kind"]),
            source=fields["source"],
            level=Level(**fields["level"]),
            persistence=Persistence(**fields["persistence"]),
            labels=fields["labels"],
            times=[milliseconds / 1000 for milliseconds in accumulate(fields["steps"])],
            scores=array("f", fields["scores"]).tolist(),
            part=fields["part"],
            interval=fields["interval"],
        )


def _named(rule: Level | Persistence) -> dict[str, Any]:
    """`asdict` without its deep copy, which would be made for every disk at every checkpoint."""
    return {name: getattr(rule, name) for name in rule.__dataclass_fields__}


def _from_format_1(*values: Any) -> dict[str, Any]:
    names = "kind", "source", "level", "persistence", "labels", "steps", "scores"
    fields = dict(zip(names, values, strict=True))
    return fields | {
        "part": "",
        "interval": 0.0,
        "level": dict(zip(("threshold", "release", "ladder"), fields["level"], strict=True)),
        "persistence": dict(zip(("fire_after", "resolve_after"), fields["persistence"], strict=True)),
    }


class ScoreLog:
    def __init__(self) -> None:
        self._series: dict[tuple[Kind, str, str], list[Series]] = {}

    def series(
        self,
        kind: Kind,
        source: str,
        level: Level,
        persistence: Persistence,
        labels: dict[str, str],
        *,
        part: str = "",
        interval: float = 0.0,
    ) -> Series:
        """The series to append to."""
        known = self._series.setdefault((kind, source, part), [])
        last = known[-1] if known else None
        if not last or (last.level, last.persistence, last.interval) != (level, persistence, interval):
            known.append(Series(kind, source, level, persistence, labels, part=part, interval=interval))
        return known[-1]

    def latest(self) -> list[Series]:
        """Of each source that was scored since the last `take`."""
        return [known[-1] for known in self._series.values() if known[-1].scores]

    def take(self) -> list[Message]:
        taken, self._series = self._series, {}
        return [
            Message(Topic.SCORES, series.source.encode(), series.encode())
            for known in taken.values()
            for series in known
        ]
