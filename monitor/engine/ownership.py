"""Which shards a worker holds, kept in step with its consumer group."""

import logging
import time

from monitor.bus.interface import Bus, Membership, TopicChanged
from monitor.engine.batcher import Batcher
from monitor.engine.outbox import Outbox, PartitionState
from monitor.engine.processor import Job
from monitor.model.topics import Record

HOLD_BACK = 1.0  # seconds
log = logging.getLogger(__name__)


class Ownership:
    def __init__(self, job: Job, bus: Bus, membership: Membership, outbox: Outbox, batcher: Batcher) -> None:
        self._job, self._membership, self._outbox, self._batcher = job, membership, outbox, batcher
        self._bus = bus
        self._generation: int | None = None  # that the states were last checked against
        self._states: dict[tuple[int, ...], PartitionState] = {}
        self._hosted: list[PartitionState] = []  # shards whose partitions are gone
        self._held_back: dict[int, float] = {}  # by partition: until when
        self._added: set[int] = set()  # partitions that wait for the older ones to reach `_ends`
        self._ends: dict[int, int] = {}
        self.by_partition: dict[int, PartitionState] = {}

    @property
    def states(self) -> list[PartitionState]:
        """Each host comes before the shards that it hosts."""
        return [*self._states.values(), *self._hosted]

    @property
    def is_settled(self) -> bool:
        return self._membership.partitions is not None and self._generation == self._membership.generation

    def poll(self, timeout: float, limit: int) -> list[Record]:
        """Records of held partitions. Any fetched across a rebalance come again after `settle`."""
        if self.is_settled:
            self._membership.pause(self._waiting())
        fetched = self._membership.poll(timeout, limit)
        if not self.is_settled:
            return []
        for record in fetched:
            self.by_partition[record.partition].offsets[record.partition] = record.offset + 1
        return fetched

    def hold_back(self, record: Record) -> None:
        """Takes a record out of the queue, with those that follow it. They are fetched again in a moment."""
        self._batcher.drop_from(record)
        self.by_partition[record.partition].offsets[record.partition] = record.offset
        self._held_back[record.partition] = time.monotonic() + HOLD_BACK
        self._membership.seek(record.partition, record.offset)

    def done(self) -> dict[int, int]:
        """By partition, the first offset that is neither scored nor shed."""
        queued = self._batcher.first_offsets()
        # The position also steps over offsets that hold no record, such as transaction markers.
        return {at: queued[at] if at in queued else self._membership.position(at) for at in self.by_partition}

    def verify(self) -> None:
        """Before a checkpoint: it must hold no record of another topic, nor build on state that is gone."""
        self._membership.verify()
        if self._states:
            state_id = self._bus.topic_id(self._job.state)
            if any(state.checkpoints.topic_id != state_id for state in self.states):
                self._generation = None
                raise TopicChanged(f"{self._bus.name_of(self._job.state)} was deleted and made again")

    def settle(self) -> bool:
        """After a rebalance, drops what is lost and recovers what is new. False while one is under way."""
        if self.is_settled:
            return True
        for partition, offset in self._batcher.first_offsets().items():
            self.by_partition[partition].offsets[partition] = offset
        self._batcher.clear()
        partitions, generation = self._membership.partitions, self._membership.generation
        if partitions is None:
            return False
        if self._job.single_active:
            shards = {tuple(sorted(partitions))} - {()}
        else:
            shards = {(partition,) for partition in partitions}
        while self._hosted:  # no commit names their checkpoints, so none tells whether they are current
            self._job.processor.release(self._hosted.pop().shard)
        for held, state in list(self._states.items()):
            if held not in shards or not self._outbox.is_current(state):
                self._job.processor.release(self._states.pop(held).shard)
                self._index()
        for wanted in sorted(shards - self._states.keys()):
            self._states[wanted] = self._outbox.recover(wanted[0], wanted)
            self._index()
        if self._job.single_active:
            self._put_older_partitions_first()
        else:
            self._host()
        for partition, state in self.by_partition.items():
            self._membership.seek(partition, state.offsets[partition])
        self._generation = generation
        log.info(
            "%s: %s", self._job.name, f"working on partitions {sorted(partitions)}" if shards else "standby"
        )
        return True

    def _host(self) -> None:
        """A topic that was made again may have fewer partitions. Their shards are shared among the rest."""
        self._membership.verify()  # it looks at the topic, so the count is fresh
        count = self._bus.partition_count(self._job.topic)
        for partition, host in self.by_partition.items():
            for number in range(partition + count, host.checkpoints.manifest.partitions, count):
                self._hosted.append(self._outbox.recover(number, [], host))

    def _put_older_partitions_first(self) -> None:
        """A source's records on an added partition follow those that it left on an older one."""
        begun = {partition for partition, state in self.by_partition.items() if state.offsets[partition]}
        self._added = self.by_partition.keys() - begun if begun else set()
        ends = self._membership.ends() if self._added else {}
        self._ends = {partition: end for partition, end in ends.items() if partition in begun}

    def _waiting(self) -> set[int]:
        if self._added and all(self._membership.position(at) >= end for at, end in self._ends.items()):
            self._added = set()
        return self._added | {at for at, until in self._held_back.items() if time.monotonic() < until}

    def _index(self) -> None:
        self.by_partition = {at: state for held, state in self._states.items() for at in held}
