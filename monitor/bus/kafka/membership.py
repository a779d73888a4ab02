"""A worker's place in a Kafka consumer group."""

import logging
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from kafka.protocol.consumer.metadata import ConsumerProtocolAssignment

from monitor.bus.interface import TopicChanged, Unavailable
from monitor.bus.kafka.clients import TIMEOUT_MS, connect, consumer_settings, to_records, translated
from monitor.bus.kafka.cluster import Cluster
from monitor.model.topics import AnyTopic, Offsets, Record

JOIN_POLL_MS = 2000
ASK_MS = 5000
METADATA_MS = 5000  # how soon added partitions get a worker
STATE_VERSION = "v2"  # ends a member's client id
VERSION_1_MEMBER = re.compile(r".*-\d{13}")
WAITING = "standing by until every worker of oddwatch 0.1.0 has stopped"
log = logging.getLogger(__name__)


class OldestTakesAll(RangePartitionAssignor):  # type: ignore[misc]
    """Member ids begin with the client id, which holds the start time: a new standby disturbs nobody."""

    name = "oddwatch-oldest"

    @classmethod
    def assign(cls, cluster: Any, members: list[Any]) -> dict[str, Any]:
        idle = {member.member_id: ConsumerProtocolAssignment(cls.version, [], b"") for member in members}
        return idle | dict(super().assign(cluster, [min(members, key=lambda member: member.member_id)]))


class KafkaMembership(ConsumerRebalanceListener):  # type: ignore[misc]
    """The listener methods run on the client's I/O thread, so they only set attributes."""

    def __init__(self, cluster: Cluster, group: str, topic: AnyTopic, single_active: bool) -> None:
        self.generation = 0
        self.partitions: frozenset[int] | None = None
        self.waiting_for: str | None = None
        self._cluster, self._source, self._topic = cluster, topic, cluster.kafka.topic(topic)
        kafka = cluster.kafka
        self._settings = consumer_settings(int(cluster.config.max_message_bytes)) | {
            "group_id": group,
            "client_id": f"{kafka.prefix}-{time.time_ns() // 1000}-{STATE_VERSION}",
            "partition_assignment_strategy": [OldestTakesAll if single_active else StickyPartitionAssignor],
            "session_timeout_ms": int(kafka.session_timeout * 1000),
            "heartbeat_interval_ms": min(1000, int(kafka.session_timeout * 250)),
            "max_poll_interval_ms": 120_000,
            "metadata_max_age_ms": METADATA_MS,
        }
        self._next: dict[int, int | None] = {}  # by partition
        self._gaps: dict[TopicPartition, range] = {}  # the first of each partition's skipped offsets
        self._consumer: Any = None
        self.topic_id = ""
        self._may_join = False

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.partitions = None

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.generation += 1
        self.partitions = frozenset(each.partition for each in assigned)

    def poll(self, timeout: float, limit: int) -> list[Record]:
        if not self._is_in_group():
            time.sleep(timeout)
            return []
        with translated():
            polled = self._consumer.poll(timeout * 1000, limit)
            if self.partitions is None:
                # The client throws away a join that ends between two polls.
                self._consumer.poll(JOIN_POLL_MS, 1)
                return []
        for each, fetched in polled.items():
            expected, self._next[each.partition] = self._next.get(each.partition), fetched[-1].offset + 1
            if expected is not None and expected < fetched[0].offset:
                self._gaps.setdefault(each, range(expected, fetched[0].offset))
        return to_records(polled, self.topic_id)

    def pause(self, partitions: Collection[int]) -> None:
        if self._consumer:
            wanted, paused = set(map(self._of, partitions)), self._consumer.paused()
            with suppress(KeyError):  # a rebalance has just taken that partition
                self._consumer.resume(*(paused - wanted))
                self._consumer.pause(*(wanted - paused) & self._consumer.assignment())

    def seek(self, partition: int, offset: int | None) -> None:
        self._next[partition] = offset
        with suppress(ValueError):  # a rebalance has just taken it, and the worker seeks again after that
            if offset is None:
                self._consumer.seek_to_beginning(self._of(partition))
            else:
                self._consumer.seek(self._of(partition), offset)

    def first_since(self, partition: int, since: float) -> int:
        each = self._of(partition)
        with translated():
            end = self._consumer.end_offsets([each], ASK_MS)[each]
            found = self._consumer.offsets_for_times({each: int(since * 1000)}, ASK_MS).get(each)
        return int(found.offset if found else end)

    def verify(self) -> None:
        if self._consumer and self._cluster.info(self._source, max_age=0).id != self.topic_id:
            raise TopicChanged(f"{self._topic} was deleted and made again")

    def position(self, partition: int) -> int:
        with translated():
            position: int | None = self._consumer.position(self._of(partition), ASK_MS)
        if position is None:
            raise Unavailable(f"Kafka does not say where {self._topic} begins")
        return position

    def ends(self) -> Offsets:
        if not self._consumer:
            return {}
        with translated():  # a standby asks too, to know that the broker is there
            ends = self._consumer.end_offsets(list(map(self._of, self.partitions or {0})), ASK_MS)
        return {each.partition: end for each, end in ends.items()}

    def take_expired(self) -> int:
        with translated():  # transactions leave gaps too, but not before the start of the log
            starts = self._consumer.beginning_offsets(list(self._gaps), ASK_MS) if self._gaps else {}
        gaps, self._gaps = self._gaps, {}
        return sum(len(range(gap.start, min(gap.stop, starts[each]))) for each, gap in gaps.items())

    def committed(self, partition: int) -> tuple[int, str] | None:
        with translated():
            commit = self._consumer.committed(self._of(partition), metadata=True, timeout_ms=TIMEOUT_MS)
        return (commit.offset, commit.metadata or "") if commit else None

    def commit(self, offsets: Mapping[int, tuple[int, str]]) -> None:
        if not offsets:
            return
        commits = {
            self._of(at): OffsetAndMetadata(offset, metadata, -1)
            for at, (offset, metadata) in offsets.items()
        }
        with translated():
            self._consumer.commit(commits, TIMEOUT_MS)

    def close(self) -> None:
        if self._consumer:
            self._consumer.close(autocommit=False, timeout_ms=2000)
        self._consumer, self.partitions, self._next, self._gaps = None, None, {}, {}

    def _is_in_group(self) -> bool:
        """Joins, and does so with a new client whenever the topic was made again."""
        topic_id = self._cluster.info(self._source).id
        if self._consumer and topic_id != self.topic_id:
            log.warning("%s was deleted and made again; reading it from its beginning", self._topic)
            self.close()
        if not self._consumer and self._may_join_now():
            self.topic_id, self.partitions = topic_id, None
            self._consumer = connect(KafkaConsumer, self._cluster.kafka, **self._settings)
            self._consumer.subscribe([self._topic], listener=self)
        return self._consumer is not None

    def _may_join_now(self) -> bool:
        """0.1.0 cannot read this version's state, and would skip its new kinds of alerts and orders."""
        if not self._may_join:
            self._may_join = not any(map(VERSION_1_MEMBER.fullmatch, self._cluster.client_ids()))
            if not self._may_join and not self.waiting_for:
                log.warning("%s: %s", self._settings["group_id"], WAITING)
                self.generation, self.partitions = self.generation + 1, frozenset()
            self.waiting_for = None if self._may_join else WAITING
        return self._may_join

    def _of(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic, partition)
