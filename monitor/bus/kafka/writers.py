"""Writing to Kafka: confirmed for what must not be lost, and in the background for the side topics."""

import logging
import time
from collections import deque
from collections.abc import Iterable
from threading import Condition, Lock, Thread
from typing import Any

from kafka import KafkaProducer
from kafka.partitioner import murmur2

from monitor.bus.interface import OVERHEAD, BusError, Unavailable, chunks
from monitor.bus.kafka.clients import REPLAY_HEADER, TIME_HEADER, TIMEOUT_MS, connect, translated
from monitor.bus.kafka.cluster import Cluster, TopicInfo
from monitor.model.alerts import CONTENT_TYPE
from monitor.model.topics import COMPACTED, INPUTS, AnyTopic, Message, Topic
from pipelines.errors import BadInput

DELIVERY_MS = TIMEOUT_MS + 5000
PRESENT = 30  # seconds around now within which an input's own time is also its record's timestamp
MAX_WAITING = 64 * 2**20  # bytes, for each side topic
RETRY_EVERY = 2.0
WORTH_RETRYING = {Topic.SCORES, Topic.REJECTED, Topic.CLIPS}  # the rest is out of date within seconds
# On one partition, even if more are added: a tombstone must find its key, and disks are compared in order.
IN_ORDER = {*COMPACTED, Topic.SMART}
log = logging.getLogger(__name__)


def partition_for(key: bytes, partitions: int) -> int:
    """As Java's clients choose it."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


class DiscardingProducer(KafkaProducer):  # type: ignore[misc]
    """`close` drops what is unsent. KafkaProducer's raises when it cannot flush, and goes on sending."""

    def flush(self, timeout: float | None = None) -> None:
        """Only `close` calls this: `publish` waits for each record's own confirmation."""


class Writer:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._max_bytes = cluster, int(cluster.config.max_message_bytes)
        self._producer: Any = None
        self._known: dict[AnyTopic, TopicInfo] = {}  # the topics as the producer has seen them
        self._lock = Lock()

    def publish(self, messages: Iterable[Message]) -> None:
        for chunk in chunks(messages, self._max_bytes):
            producer = self._producer_for(self._cluster.ensure(message.topic for message in chunk))
            try:
                with translated():
                    for sent in [self._send(producer, message) for message in chunk]:
                        if not sent.succeeded():  # `flush` would not tell of a failure
                            sent.get(DELIVERY_MS / 1000 + 5)
            except (Unavailable, ValueError) as error:  # ValueError: the topic has just lost that partition
                self._discard(producer)
                raise Unavailable(str(error)) from None
            except BusError as error:
                if producer is not self._producer:  # another thread ended it under this one
                    raise Unavailable(str(error)) from None
                raise

    def close(self) -> None:
        self._discard(self._producer)

    def _send(self, producer: KafkaProducer, message: Message) -> Any:
        topic, key, value, moment, replay, partition = message
        headers = [REPLAY_HEADER] if replay else []
        stamp = None if moment is None else round(moment * 1000)
        if topic == Topic.ALERTS:
            headers.append(("content-type", CONTENT_TYPE.encode()))
        if topic in INPUTS and moment is not None:
            headers.append((TIME_HEADER, str(stamp).encode()))
            # Retention goes by the timestamp: it would delete a past record at once, and keep a future one.
            stamp = stamp if abs(moment - time.time()) < PRESENT else None
        if self._known[topic].partitions == 1 or (partition is None and topic in IN_ORDER):
            partition = 0  # for a single one, because hashing is slow
        return producer.send(self._cluster.kafka.topic(topic), value, key, headers, partition, stamp)

    def _producer_for(self, topics: dict[AnyTopic, TopicInfo]) -> KafkaProducer:
        """A new one if a topic has changed, because a producer goes by what it knew for minutes."""
        if any(self._known.get(topic, info) != info for topic, info in topics.items()):
            self.close()
        with self._lock:
            self._known |= topics
            self._producer = self._producer or connect(
                DiscardingProducer,
                self._cluster.kafka,
                metrics_enabled=False,
                allow_auto_create_topics=False,
                max_request_size=self._max_bytes,
                batch_size=2**18,
                linger_ms=2,
                delivery_timeout_ms=DELIVERY_MS,
                max_block_ms=TIMEOUT_MS,
            )
            return self._producer

    def _discard(self, producer: KafkaProducer | None) -> None:
        """After a failure, so that nothing stays in its buffer to arrive late or out of order."""
        with self._lock:
            if producer is None or producer is not self._producer:
                return
            self._producer = None
        producer.close(timeout=0)


class SideWriter(Thread):
    """One side topic's own thread and producer, so that its trouble holds up nothing else."""

    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        super().__init__(name=f"writing {topic}", daemon=True)
        self.problem: str | None = None
        self._topic, self._topic_name, self._writer = topic, cluster.kafka.topic(topic), Writer(cluster)
        self._waiting: deque[Message] = deque()
        self._bytes, self._closing = 0, False
        self._taken = self._tried = 0  # batches
        self._is_late = False  # somebody has waited in vain, and it has not caught up since
        self._changed = Condition()
        self.start()

    def offer(self, messages: Iterable[Message]) -> None:
        with self._changed:
            for message in messages:
                self._waiting.append(message)
                self._bytes += _size(message)
            while self._bytes > MAX_WAITING:
                self._bytes -= _size(self._waiting.popleft())
            self._changed.notify_all()

    def await_offered(self, seconds: float) -> None:
        with self._changed:
            if not (self.problem or self._is_late):
                last = self._taken + bool(self._waiting)
                self._is_late = not self._changed.wait_for(lambda: self._tried >= last, seconds)

    def finish(self) -> None:
        """Makes it end after one last try."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def run(self) -> None:
        while batch := self._take():
            try:
                self._writer.publish(batch)
                self.problem = None
            except BusError as error:
                self._failed(batch, error)
            except BadInput as error:
                log.warning("cannot write to %s: %s", self._topic_name, error)
        self._writer.close()

    def _take(self) -> list[Message]:
        with self._changed:
            self._tried, self._is_late = self._taken, self._is_late and bool(self._waiting)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self._closing)
            self._taken += 1
            batch, self._waiting, self._bytes = list(self._waiting), deque(), 0
            return batch

    def _failed(self, batch: list[Message], error: BusError) -> None:
        if self.problem is None:
            log.warning("cannot write to %s: %s", self._topic_name, error)
        self.problem = f"cannot write to {self._topic_name}: {error.first_line}"
        with self._changed:
            self._changed.wait_for(lambda: self._closing, RETRY_EVERY)
            newer, self._waiting, self._bytes = self._waiting, deque(), 0
            if self._topic in WORTH_RETRYING and not self._closing:
                self.offer([*batch, *newer] if isinstance(error, Unavailable) else newer)


def _size(message: Message) -> int:
    return len(message.value or b"") + OVERHEAD
