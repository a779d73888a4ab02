"""Turns findings and scores into incidents: one firing event, more only if it gets worse, one resolved."""

from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import orjson

from monitor.model.alerts import Alert, AlertData, Finding, Kind, Reason
from pipelines.errors import BadInput
from pipelines.trigger import Level, Persistence, Trigger

FORMAT = 2
ENTRY_PREFIX = "incident/"
SPENT, MOST_SPENT = f"{ENTRY_PREFIX}spent", 1000
ENDINGS = {
    Reason.RECOVERED: "is back to normal",
    Reason.SUPERSEDED: "is now covered by another incident",
    Reason.ACCEPTED: "is now taken as normal",
    Reason.ACKNOWLEDGED: "was acknowledged",
    Reason.DISARMED: "was disarmed",
    Reason.RELEARNING: "is being learned anew",
    Reason.RETIRED: "was retired",
    Reason.ENDED: "has stopped sending",
}


class Ending(NamedTuple):
    reason: Reason = Reason.RECOVERED
    summary: str | None = None  # in place of the usual words for that reason


class IncidentKey(NamedTuple):
    """A source has one open incident of each kind, or one for each `part` of it, such as a zone."""

    kind: Kind
    source: str
    part: str = ""

    @property
    def entry_name(self) -> str:
        part = self.part and f"#{quote(self.part, safe='')}"
        return f"{ENTRY_PREFIX}{self.kind}{part}/{self.source}"

    @classmethod
    def of_entry(cls, name: str) -> "IncidentKey":
        _, kind_and_part, source = name.split("/", 2)
        kind, _, part = kind_and_part.partition("#")
        return cls(Kind(kind), source, unquote(part))


class Incidents:
    """The incidents of one shard. Every time is passed in; none is read from a clock."""

    def __init__(self, state: Mapping[str, bytes] | None = None) -> None:
        self.events: list[Alert] = []  # not yet taken for delivery
        self._open: dict[IncidentKey, Alert] = {}
        self._waiting: dict[IncidentKey, float] = {}  # since when a score has contradicted the incident
        self._changed: set[IncidentKey] = set()
        # Ids that an operator ended. Their records may be sent again, and subscribers would see a repeat.
        self._spent: list[str] = []
        self._spent_changed = False
        for name, entry in (state or {}).items():
            self._load(name, _fields(name, entry))

    def current(self, kind: Kind, source: str, *, part: str = "") -> Alert | None:
        """The last event of the open incident, without its pictures."""
        return self._open.get(IncidentKey(kind, source, part))

    def is_open(self, kind: Kind, source: str, *, part: str = "") -> bool:
        return (kind, source, part) in self._open

    def open(self, *kinds: Kind) -> list[Alert]:
        return [alert for alert in self._open.values() if not kinds or alert.type in kinds]

    def of_source(self, source: str, *kinds: Kind) -> dict[IncidentKey, Alert]:
        """The source's open incidents, in all its parts."""
        return {
            key: alert
            for key, alert in self._open.items()
            if key.source == source and (not kinds or key.kind in kinds)
        }

    def fire(
        self, kind: Kind, source: str, time: float, finding: Finding, *, worse: bool = False, part: str = ""
    ) -> None:
        """Opens an incident. An open one fires again only at a higher severity, or if it is `worse`."""
        key = IncidentKey(kind, source, part)
        last = self._open.get(key)
        if last and not worse and finding.severity.rank <= last.data.severity.rank:
            return
        data = AlertData(
            **dict(finding),
            incident=last.data.incident if last else self._new_id(key, time),
            sequence=last.data.sequence + 1 if last else 1,
            status="firing",
            started=last.data.started if last else _moment(time),
        )
        alert = _event(kind, source, _moment(time), data)
        self._emit(key, alert)
        self._open[key] = alert.without_pictures()

    def resolve(
        self,
        kind: Kind,
        source: str,
        time: float,
        reason: Reason = Reason.RECOVERED,
        summary: str | None = None,
        *,
        part: str = "",
    ) -> None:
        """Ends the incident if there is one, and any wait for one."""
        key = IncidentKey(kind, source, part)
        self._wait(key, None)
        if last := self._open.pop(key, None):
            self._emit(key, ending(last, time, reason, summary))
            if reason in (Reason.RELEARNING, Reason.RETIRED):
                self._spent, self._spent_changed = [*self._spent, last.data.incident][-MOST_SPENT:], True

    def track(
        self,
        kind: Kind,
        source: str,
        time: float,
        score: float,
        level: Level,
        persistence: Persistence,
        describe: Callable[[], Finding],
        conclude: Callable[[Alert], Ending] | None = None,
        *,
        part: str = "",
    ) -> bool:
        """Follows a series of scores, and says whether its incident is open.

        `describe` runs as one opens, and `conclude`, on its last event, as it ends.
        """
        key = IncidentKey(kind, source, part)
        trigger = Trigger(key in self._open, self._waiting.get(key))
        trigger.update(time, score, level, persistence)
        self._wait(key, trigger.since)
        self.follow(key, time, trigger.firing, describe, conclude)
        return trigger.firing

    def follow(
        self,
        key: IncidentKey,
        time: float,
        is_firing: bool,
        describe: Callable[[], Finding],
        conclude: Callable[[Alert], Ending] | None = None,
    ) -> Alert | None:
        """`track` for a caller that runs the trigger itself. Gives the first event, if it has just opened."""
        if is_firing and key not in self._open:
            self.fire(key.kind, key.source, time, describe(), part=key.part)
            return self._open[key]
        if not is_firing and key in self._open:
            end = conclude(self._open[key]) if conclude else Ending()
            self.resolve(key.kind, key.source, time, *end, part=key.part)
        return None

    def name(self, event: Alert, named: Finding) -> None:
        """Puts the summary and objects into an event that is not yet taken. Its end gets the objects."""

        def amended(alert: Alert) -> Alert:
            if alert.data.incident != event.data.incident or alert.data.box != event.data.box:
                return alert
            summary = named.summary if alert.id == event.id else alert.data.summary
            data = alert.data.model_copy(update={"summary": summary, "objects": named.objects})
            return alert.model_copy(update={"data": data})

        self.events = list(map(amended, self.events))
        for key, alert in self.of_source(event.subject, event.type).items():
            self._open[key] = amended(alert)
            self._changed.add(key)

    def retract(self, kind: Kind, source: str, *, part: str = "") -> None:
        """Takes back an open incident whose events are not yet taken, if there is one."""
        key = IncidentKey(kind, source, part)
        if last := self._open.pop(key, None):
            self.events = [alert for alert in self.events if alert.data.incident != last.data.incident]
            self._changed.add(key)

    def inherit(self, other: "Incidents") -> None:
        """Carries on those of a source that has moved here."""
        self._open |= other._open
        self._waiting |= other._waiting
        self._changed.update(other._open, other._waiting)

    def hand_over(self, source: str, ids: Collection[str], time: float) -> None:
        """Forgets the incidents that another shard carries on, and ends any others of the source."""
        for key in sorted(key for key in {*self._open, *self._waiting} if key.source == source):
            if key in self._open and self._open[key].data.incident in ids:
                del self._open[key]
                self._changed.add(key)
            self.resolve(key.kind, source, time, Reason.SUPERSEDED, part=key.part)

    def take_events(self) -> list[Alert]:
        events, self.events = self.events, []
        return events

    def changes(self) -> dict[str, bytes | None]:
        """The state entries that differ from the last call's."""
        changed, self._changed = self._changed, set()
        entries = {key.entry_name: self._entry(key) for key in changed}
        if self._spent_changed:
            entries[SPENT] = orjson.dumps({"format": FORMAT, "ids": self._spent})
            self._spent_changed = False
        return entries

    def _new_id(self, key: IncidentKey, time: float) -> str:
        part = key.part and f"#{quote(key.part)}"
        name = f"{key.kind}{part} {round(time * 1000)} {key.source}"
        while (name := blake2b(name.encode(), digest_size=10).hexdigest()) in self._spent:
            pass
        return name

    def _entry(self, key: IncidentKey) -> bytes | None:
        alert, since = self._open.get(key), self._waiting.get(key)
        if alert is None and since is None:
            return None
        last = alert and alert.model_dump(mode="json")
        return orjson.dumps({"format": FORMAT, "alert": last, "waiting_since": since})

    def _load(self, name: str, fields: dict[str, Any]) -> None:
        if name == SPENT:
            self._spent = list(fields["ids"])
            return
        key = IncidentKey.of_entry(name)
        if fields["alert"] is not None:
            self._open[key] = Alert.model_validate(fields["alert"])
        if fields["waiting_since"] is not None:
            self._waiting[key] = float(fields["waiting_since"])

    def _wait(self, key: IncidentKey, since: float | None) -> None:
        if self._waiting.pop(key, None) != since:
            self._changed.add(key)
        if since is not None:
            self._waiting[key] = since

    def _emit(self, key: IncidentKey, alert: Alert) -> None:
        self.events.append(alert)
        self._changed.add(key)


def _fields(name: str, entry: bytes) -> dict[str, Any]:
    stored = orjson.loads(entry)
    if isinstance(stored, list):  # format 1 had no field names
        return (
            {"ids": stored} if name == SPENT else dict(zip(("alert", "waiting_since"), stored, strict=True))
        )
    if stored["format"] != FORMAT:
        raise BadInput(f"it has format {stored['format']}; this oddwatch reads up to {FORMAT}")
    return dict(stored)


def ending(last: Alert, time: float, reason: Reason, summary: str | None = None) -> Alert:
    """The resolved event that follows this one. A retired or erased source's has no evidence."""
    last = last.without_evidence() if reason is Reason.RETIRED else last
    changes = {
        "sequence": last.data.sequence + 1,
        "status": "resolved",
        "reason": reason,
        "summary": summary or f"{last.subject} {ENDINGS[reason]}: the {last.type.short} incident is over.",
    }
    return _event(
        last.type, last.subject, max(_moment(time), last.time), last.data.model_copy(update=changes)
    )


def _event(kind: Kind, source: str, time: datetime, data: AlertData) -> Alert:
    return Alert(id=f"{data.incident}-{data.sequence}", type=kind, subject=source, time=time, data=data)


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(round(time, 3), UTC)
