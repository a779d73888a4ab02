"""Moves a source, with its state and open incidents, to the shard whose partition now gets its records.

The new shard waits until the old one has stored the source's last record and last order, and copies its
entries. Once the copy is committed, a `HandOver` tells the old shard to drop them.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from weakref import WeakKeyDictionary

from monitor.bus.interface import Bus, is_same_topic
from monitor.engine.checkpoints import source_of, split_key
from monitor.engine.outbox import Outbox, PartitionState, StoredShard, take_incidents
from monitor.engine.ownership import Ownership
from monitor.engine.processor import Job, Shard
from monitor.model.incidents import ENTRY_PREFIX
from monitor.model.orders import HandOver, Order, OrderBook
from monitor.model.topics import Record, Topic, records
from pipelines.errors import BadInput

READ_EVERY = 5.0  # seconds; a stream of new names must not keep the worker reading state
# Seconds that a partition waits for another. That one may be far behind, or get the source's records too.
LIVE_PATIENCE, REPLAY_PATIENCE = 10.0, 120.0
PATIENT_AGAIN = 600.0  # seconds after a wait in vain
MAX_REMEMBERED = 10_000
log = logging.getLogger(__name__)


class Holders:
    """Which shard holds each source, by the keys of the state topic. It reads those only when asked."""

    def __init__(self, bus: Bus, topic: Topic) -> None:
        self._bus, self._topic = bus, topic
        self._written: dict[str, dict[bytes, float]] = {}  # times, by source and key
        self._position: dict[int, int] = {}
        self._topic_id, self._read_at = "", -math.inf

    def of(self, source: str, besides: int) -> int | None:
        """Of several, the shard that has the most of the source, and then the one that wrote last."""
        if time.monotonic() - self._read_at >= READ_EVERY:
            self._read_on()
        held: dict[int, dict[str, float]] = defaultdict(dict)
        for key, written in self._written.get(source, {}).items():
            if (number := key.split(b"/")[1]).isdigit() and int(number) != besides:
                held[int(number)][split_key(key)[1]] = written
        return max(held, key=lambda number: (len(held[number]), max(held[number].values())), default=None)

    def _read_on(self) -> None:
        if (topic_id := self._bus.topic_id(self._topic)) != self._topic_id:
            self._topic_id, self._position, self._written = topic_id, {}, {}
        for record in records(self._bus.read(self._topic, start=self._position)):
            self._position[record.partition] = record.offset + 1
            key = record.key or b""
            name = split_key(key)[1]
            if record.value is None:
                self._written.get(source_of(name), {}).pop(key, None)
            elif source_of(name) and not name.startswith(ENTRY_PREFIX):
                self._written.setdefault(source_of(name), {})[key] = record.time
        self._written = {source: keys for source, keys in self._written.items() if keys}
        self._read_at = time.monotonic()


class Moves:
    def __init__(self, bus: Bus, job: Job, outbox: Outbox, owned: Ownership, orders: OrderBook) -> None:
        self._bus, self._job, self._outbox, self._owned = bus, job, outbox, owned
        self._orders, self._holders = orders, Holders(bus, job.state)
        self._met: WeakKeyDictionary[Shard, set[bytes]] = WeakKeyDictionary()
        self._waiting_since: WeakKeyDictionary[Shard, float] = WeakKeyDictionary()
        self._too_early: dict[int, tuple[bytes | None, str]] = {}  # by partition: a key, and a checkpoint

    def welcome(self, queued: Iterable[Record]) -> None:
        """Lets each shard inherit the sources that are new to it, or holds their records back."""
        by_partition: dict[int, list[Record]] = defaultdict(list)
        for record in queued:
            by_partition[record.partition].append(record)
        stored = cache(self._outbox.stored)
        for partition, waiting in by_partition.items():
            state = self._owned.by_partition[partition]
            patience = REPLAY_PATIENCE if all(record.replay for record in waiting) else LIVE_PATIENCE
            for record in waiting:
                if record.key and record.key not in self._met_by(state):
                    if not self._take_over(state, record.key, stored, patience):
                        self._owned.hold_back(record)
                        break
                    self._met[state.shard].add(record.key)

    def obey(self, state: PartitionState, hand_over: HandOver, now: float) -> None:
        if hand_over.shard == state.shard.number:
            self._job.processor.hand_over(state.shard, hand_over.source)
            state.shard.incidents.hand_over(hand_over.source, hand_over.incidents, now)
            self._met_by(state).discard(hand_over.source.encode())

    def _met_by(self, state: PartitionState) -> set[bytes]:
        if state.shard not in self._met or len(self._met[state.shard]) > MAX_REMEMBERED:
            self._met[state.shard] = {source.encode() for source in state.checkpoints.sources}
        return self._met[state.shard]

    def _take_over(
        self, state: PartitionState, key: bytes, stored: Callable[[int], StoredShard], patience: float
    ) -> bool:
        """False while it is too early."""
        shard, source, now = state.shard, key.decode(errors="replace"), time.monotonic()
        if (holder := self._holders.of(source, besides=shard.number)) is None:
            return True
        if now - self._waiting_since.get(shard, -math.inf) > PATIENT_AGAIN:
            self._waiting_since[shard] = now
        try:
            is_final = self._is_final(holder, state, key, stored)
            if is_final:
                del self._waiting_since[shard]
            elif now - self._waiting_since[shard] < patience:
                return False
            else:
                log.warning("partition %d is not done with %s, which may alert twice", holder, source)
            self._inherit(state, source, stored(holder), holder if is_final else None)
        except BadInput as error:  # the shard that holds the entry gives the remedy
            log.warning("%s is learned anew: %s", source, error)
        return True

    def _is_final(
        self, holder: int, state: PartitionState, key: bytes, stored: Callable[[int], StoredShard]
    ) -> bool:
        """Whether the holder's checkpoint is its last word on this key: on its records, orders and events."""
        topic, source, partition = self._job.topic, key.decode(errors="replace"), state.shard.number
        assert isinstance(topic, Topic)
        has_partition = holder < self._bus.partition_count(topic)
        if has_partition and self._too_early.get(partition) == (key, self._outbox.committed(holder)):
            return False
        held = stored(holder)
        unread = (
            self._bus.read(topic, start={holder: held.offset or 0}, partition=holder) if has_partition else ()
        )
        if (
            source in held.manifest.withheld
            or self._missed_orders(state, source, held)
            or any(record.key == key for record in records(unread))
        ):
            self._too_early[partition] = key, held.committed
            return False
        return True

    def _missed_orders(self, state: PartitionState, source: str, held: StoredShard) -> list[Order]:
        """Those that came too late for the holder's checkpoint, and that this shard is already past."""
        control_id, orders = self._orders.numbered()
        is_same = is_same_topic(held.manifest.topic_ids.get("control", ""), control_id)
        missed = range(held.manifest.orders if is_same else 0, state.orders)
        return [
            each for at, each in orders if at in missed and isinstance(each, Order) and each.source == source
        ]

    def _inherit(self, state: PartitionState, source: str, held: StoredShard, of: int | None) -> None:
        """A holder that is not done with the source keeps its incidents, and ends them itself."""
        entries = {name: value for name, value in held.entries.items() if source_of(name) == source}
        incidents = take_incidents(entries)
        if not entries:
            return
        if of is not None:
            state.shard.incidents.inherit(incidents)
            ids = [alert.data.incident for alert in incidents.open()]
            state.hand_overs.append(
                HandOver(source=source, shard=of, incidents=ids, created=datetime.now(UTC))
            )
        self._job.processor.inherit(state.shard, source, entries)
        for order in self._missed_orders(state, source, held):
            self._job.processor.obey(state.shard, order, time.time())
