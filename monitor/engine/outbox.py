"""At-least-once delivery: store the state and its events, commit, and only then publish."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from monitor.bus.interface import Bus, Membership, Refused, is_same_topic
from monitor.engine.checkpoints import CheckpointStore, Manifest
from monitor.engine.processor import Job, Shard
from monitor.model.alerts import Alert, Reason
from monitor.model.incidents import ENTRY_PREFIX, Incidents, ending
from monitor.model.orders import HandOver
from monitor.model.scores import ScoreLog
from monitor.model.state import decoding
from monitor.model.topics import Message, Offsets, Record, Topic, records
from monitor.runtime import metrics

MAX_REJECTED_KEY = 2**16
SIDE_PATIENCE = 0.5  # seconds for which a commit waits for its scores and rejections
log = logging.getLogger(__name__)


@dataclass
class PendingCheckpoint:
    """The steps of a checkpoint that are still to do. An outage only delays them."""

    store: list[Message]
    seal: list[Message]  # the manifest, written last: if it exists, so do all its entries
    commit: dict[int, tuple[int, str]]
    publish: list[Message]


@dataclass
class PartitionState:
    """A shard, and how far it has been stored."""

    shard: Shard
    checkpoints: CheckpointStore
    offsets: dict[int, int | None]  # by partition: where to read on
    input_id: str  # of the topic that the offsets belong to
    orders: int  # where to read on in the control topic
    control_id: str
    committed: str  # the checkpoint that the group last named
    inherited: list[bytes] = field(default_factory=list)  # events that the last owner may not have published
    withheld: list[Alert] = field(default_factory=list)  # events that are stored, and wait to be completed
    hand_overs: list[HandOver] = field(default_factory=list)  # to publish after the next commit
    host: "PartitionState | None" = None  # of a shard whose partition is gone
    is_warm: bool = False  # the processor has been shown the records before its offsets
    unfinished: PendingCheckpoint | None = None

    @property
    def urgent(self) -> bool:
        events = self.shard.incidents.events or self.inherited or self.withheld
        return bool(events or self.hand_overs or self.unfinished)

    @property
    def has_unstored_events(self) -> bool:
        return not {alert.id for alert in self.shard.incidents.events} <= {
            alert.id for alert in self.withheld
        }


class StoredShard(NamedTuple):
    entries: dict[str, bytes]
    offset: int | None  # where it reads on in its partition
    manifest: Manifest
    committed: str  # the checkpoint that the group named


class Outbox:
    def __init__(self, bus: Bus, membership: Membership, job: Job) -> None:
        self._bus, self._membership, self._job = bus, membership, job

    def deliver(self, states: Iterable[PartitionState]) -> None:
        """The one way out for an alert. A refused commit raises, so nothing of it is published."""
        due = [(state, state.unfinished) for state in states if state.unfinished]
        self._bus.publish(message for _, checkpoint in due for message in checkpoint.store)
        self._bus.publish(message for _, checkpoint in due for message in checkpoint.seal)
        for _, checkpoint in due:  # written again later, they could revive what a successor has deleted
            checkpoint.store, checkpoint.seal = [], []
        if due:
            self._bus.await_offered([Topic.SCORES, Topic.REJECTED], SIDE_PATIENCE)
        self._membership.commit({at: to for _, checkpoint in due for at, to in checkpoint.commit.items()})
        self._bus.publish(message for _, checkpoint in due for message in checkpoint.publish)
        for state, _ in due:
            state.committed, state.unfinished = state.checkpoints.checkpoint, None

    def stage(
        self, state: PartitionState, offsets: Offsets, now: float, open_id: str, *, withhold: bool = False
    ) -> None:
        """Gathers a shard's changes up to `offsets` into a checkpoint, unless there are none.

        Events to `withhold` are stored, but left for the next checkpoint to publish, or for the next owner.
        """
        shard, checkpoints, last = state.shard, state.checkpoints, state.checkpoints.manifest
        partitions = max(last.partitions, self._bus.partition_count(self._job.topic))  # may raise, so first
        changes = {**self._job.processor.changes(shard), **shard.incidents.changes()}
        state.withheld = list(shard.incidents.events) if withhold else []
        raised = state.withheld if withhold else shard.incidents.take_events()
        events = state.inherited + [alert.encode() for alert in raised]
        if withhold:  # nor may they be listed yet
            open_id = last.topic_ids.get("open", "")
        ids = {"input": state.input_id, "control": state.control_id, "open": open_id}
        manifest = Manifest(
            sorted(offsets.items()),
            state.orders,
            now if events else None,
            topic_ids=ids,
            partitions=partitions,
            hand_overs=[each.model_dump_json() for each in state.hand_overs],
            withheld=sorted({alert.subject for alert in state.withheld}),
        )
        if not (changes or events) and manifest.says_the_same(last):
            return
        (*writes, seal), tombstones = checkpoints.stage(changes, manifest)
        relisted = [] if is_same_topic(last.topic_ids.get("open", ""), open_id) else shard.incidents.open()
        announced = [] if withhold else [message for event in events for message in announce(event)]
        hand_overs = [each.message() for each in state.hand_overs]
        # A shard without a partition repeats its host's commit, which a stale worker is refused.
        named = (state.host or state).checkpoints
        state.unfinished = PendingCheckpoint(
            store=writes + [Message(Topic.OUTBOX, _outbox_key(checkpoints), event, now) for event in events],
            seal=[seal],
            commit={partition: (offset, named.checkpoint) for partition, offset in named.manifest.offsets},
            publish=[*announced, *map(_listing, relisted), *hand_overs, *tombstones],
        )
        rejections = [self._rejection(record, reason) for record, reason in shard.rejections]
        state.inherited, state.hand_overs, shard.rejections = state.inherited if withhold else [], [], []
        self._bus.offer(rejections + (shard.scores.take() if shard.scores else []))

    def recover(
        self, number: int, partitions: Sequence[int], host: PartitionState | None = None
    ) -> PartitionState:
        """A shard as of its last commit, which the processor has adopted."""
        commits = {partition: self._membership.committed(partition) for partition in partitions}
        committed = _metadata(commits.get(number))
        checkpoints, entries = self._read(number, None if host else committed)
        manifest = checkpoints.manifest
        offsets = {at: self._start(at, commit, manifest) for at, commit in commits.items()}
        with checkpoints.explaining():
            shard = Shard(number, take_incidents(entries), ScoreLog())
        inherited = self._pending(checkpoints)
        if committed and not manifest.offsets:
            inherited += self._end_forgotten(shard, checkpoints.prefix)
        with checkpoints.explaining():
            self._job.processor.adopt(shard, entries)
        return PartitionState(
            shard,
            checkpoints,
            offsets,
            self._membership.topic_id,
            manifest.orders,
            manifest.topic_ids.get("control", ""),
            committed,
            inherited,
            hand_overs=list(map(HandOver.model_validate_json, manifest.hand_overs)),
            host=host,
        )

    def stored(self, number: int) -> StoredShard:
        """Any shard of one partition, as of its last commit. It stays its owner's."""
        if number >= self._bus.partition_count(self._job.topic):
            checkpoints, entries = self._read(number, None)
            return StoredShard(entries, None, checkpoints.manifest, "")
        commit = self._membership.committed(number)
        checkpoints, entries = self._read(number, _metadata(commit))
        manifest = checkpoints.manifest
        return StoredShard(entries, self._start(number, commit, manifest), manifest, _metadata(commit))

    def committed(self, partition: int) -> str:
        """The name of its checkpoint."""
        return _metadata(self._membership.committed(partition))

    def is_current(self, state: PartitionState) -> bool:
        """Whether the state in memory is still good: the topics are the same, and no other has committed."""
        return (
            state.input_id == self._membership.topic_id
            and state.checkpoints.topic_id == self._bus.topic_id(self._job.state)
            and self.committed(min(state.offsets)) in (state.committed, state.checkpoints.checkpoint)
        )

    def _read(self, number: int, committed: str | None) -> tuple[CheckpointStore, dict[str, bytes]]:
        home = number % self._bus.partition_count(self._job.state)
        checkpoints = CheckpointStore(self._bus, self._job.state, home, f"{self._job.name}/{number}/")
        entries = checkpoints.recover(committed, self._membership.topic_id)
        if committed not in (None, checkpoints.checkpoint) and self.committed(number) != committed:
            raise Refused("another worker moved on while this one was reading its state")
        return checkpoints, entries

    def _start(self, partition: int, commit: tuple[int, str] | None, manifest: Manifest) -> int | None:
        """The manifest decides, since the state belongs to its offsets. The group's may have been reset."""
        if manifest.offsets:
            is_same = is_same_topic(manifest.topic_ids.get("input", ""), self._membership.topic_id)
            return dict(manifest.offsets).get(partition) if is_same else None
        if commit or self._job.backlog is None:
            return commit[0] if commit else None
        return self._membership.first_since(partition, time.time() - self._job.backlog)

    def _end_forgotten(self, shard: Shard, prefix: str) -> list[bytes]:
        """Events that end the incidents whose state is lost, which would otherwise stay open for ever."""
        log.warning("the state of %s is gone from %s", prefix, self._bus.name_of(self._job.state))
        sent = (
            r for r in records(self._bus.read(Topic.OUTBOX)) if (r.key or b"").startswith(prefix.encode())
        )
        own = {orjson.loads(record.value or b"")["data"]["incident"].encode() for record in sent}
        own -= {alert.data.incident.encode() for alert in shard.incidents.open()}
        listed = {record.key: record.value for record in records(self._bus.read(Topic.OPEN))}
        forgotten = (
            Alert.model_validate_json(event) for key, event in listed.items() if event and key in own
        )
        endings = [ending(alert, time.time(), Reason.RELEARNING) for alert in forgotten]
        return [alert.encode() for alert in endings]

    def _pending(self, checkpoints: CheckpointStore) -> list[bytes]:
        if checkpoints.manifest.pending is None:
            return []
        # The margin covers a broker that stamps records with its own clock.
        waiting = records(self._bus.read(Topic.OUTBOX, since=checkpoints.manifest.pending - 300))
        key = _outbox_key(checkpoints)
        return list(dict.fromkeys(record.value for record in waiting if record.key == key and record.value))

    def _rejection(self, record: Record, reason: str) -> Message:
        topic = self._bus.name_of(self._job.topic)
        where = {"topic": topic, "partition": record.partition, "offset": record.offset}
        key = record.key and record.key[:MAX_REJECTED_KEY]
        return Message(Topic.REJECTED, key, orjson.dumps({"reason": reason[:1000], **where}))


def announce(event: bytes) -> Iterator[Message]:
    """An event for subscribers, and its effect on the list of open incidents."""
    alert = Alert.model_validate_json(event)
    metrics.ALERTS.labels(alert.type.short, alert.data.status).inc()
    yield Message(Topic.ALERTS, alert.subject.encode(), event)
    yield _listing(alert)


def _listing(alert: Alert) -> Message:
    standing = alert.without_pictures().encode() if alert.data.status == "firing" else None
    return Message(Topic.OPEN, alert.data.incident.encode(), standing)


def take_incidents(entries: dict[str, bytes]) -> Incidents:
    taken = {name: entries.pop(name) for name in list(entries) if name.startswith(ENTRY_PREFIX)}
    for name, value in taken.items():
        with decoding(name):  # one by one, to name a damaged entry
            Incidents({name: value})
    return Incidents(taken)


def _outbox_key(checkpoints: CheckpointStore) -> bytes:
    return f"{checkpoints.prefix}{checkpoints.checkpoint}".encode()


def _metadata(commit: tuple[int, str] | None) -> str:
    return commit[1] if commit else ""
