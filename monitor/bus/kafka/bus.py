"""The bus on Kafka. Reading is here; writing and consumer groups have their own modules."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from threading import Lock
from time import monotonic
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from monitor.bus.interface import BusError, MissingTopic, TopicChanged, Unavailable
from monitor.bus.kafka.clients import TIMEOUT_MS, connect, consumer_settings, to_records, translated
from monitor.bus.kafka.cluster import Cluster, TopicInfo
from monitor.bus.kafka.membership import KafkaMembership
from monitor.bus.kafka.writers import SideWriter, Writer, partition_for
from monitor.config.kafka import KafkaConfig
from monitor.config.root import Config
from monitor.model.topics import OPTIONAL, AnyTopic, Message, Offsets, Record, Topic

FINISH_WITHIN = 4.0  # seconds that the side topics get at the end
log = logging.getLogger(__name__)


class KafkaBus:
    def __init__(self, config: Config, kafka: KafkaConfig) -> None:
        self.cluster = Cluster(config, kafka)
        self._kafka, self._max_bytes = kafka, int(config.max_message_bytes)
        self._writer = Writer(self.cluster)
        self._side_writers: dict[Topic, SideWriter] = {}
        self._lock = Lock()

    def prepare(self) -> None:
        self.cluster.ensure(set(Topic) - OPTIONAL)
        if self.cluster.config.clips.enabled:
            with suppress(MissingTopic):
                self.cluster.ensure(OPTIONAL)
        faults, warnings = self.cluster.check()
        for fault in faults + warnings:
            if fault.endswith("must be compact"):
                raise BusError(f"{fault}, or the broker would delete what oddwatch has learned")
            log.warning("%s", fault)

    def publish(self, messages: Iterable[Message]) -> None:
        self._writer.publish(messages)

    def offer(self, messages: Iterable[Message]) -> None:
        with self._lock:
            for topic, some in groupby(messages, lambda message: message.topic):
                if topic not in self._side_writers:
                    self._side_writers[topic] = SideWriter(self.cluster, topic)
                self._side_writers[topic].offer(some)

    def await_offered(self, topics: Iterable[Topic], seconds: float) -> None:
        deadline = monotonic() + seconds
        for writer in filter(None, map(self._side_writers.get, topics)):
            writer.await_offered(max(0, deadline - monotonic()))

    def side_problem(self) -> str | None:
        with self._lock:
            return next((each.problem for each in self._side_writers.values() if each.problem), None)

    def read(
        self,
        topic: Topic,
        *,
        start: Offsets | None = None,
        since: float | None = None,
        partition: int | None = None,
        follow: bool = False,
    ) -> Iterator[list[Record]]:
        with self._reader(topic, partition) as (consumer, partitions, info):
            ends = consumer.end_offsets(partitions)
            for each, offset in _beginnings(consumer, ends, start or {}, since).items():
                consumer.seek(each, offset)
            progressed = monotonic()
            while any((consumer.position(each, TIMEOUT_MS) or 0) < end for each, end in ends.items()):
                if batch := self._poll(consumer, 200, topic, info):
                    yield batch
                    progressed = monotonic()
                elif monotonic() - progressed > TIMEOUT_MS / 1000:
                    raise Unavailable(f"Kafka stopped answering while {partitions[0].topic} was being read")
            if follow:
                yield []
            while follow:
                yield self._poll(consumer, 500, topic, info)

    def ends(self, topic: Topic) -> Offsets:
        with self._reader(topic) as (consumer, partitions, _):
            return {each.partition: end for each, end in consumer.end_offsets(partitions).items()}

    def topic_id(self, topic: Topic) -> str:
        return self.cluster.info(topic, max_age=0).id

    def join(self, group: str, topic: AnyTopic, single_active: bool) -> KafkaMembership:
        return KafkaMembership(self.cluster, self._kafka.group(group), topic, single_active)

    def name_of(self, topic: AnyTopic) -> str:
        return self._kafka.topic(topic)

    def partition_count(self, topic: AnyTopic) -> int:
        return self.cluster.info(topic).partitions

    def partition_of(self, topic: AnyTopic, key: bytes) -> int:
        return partition_for(key, self.cluster.last_seen(topic).partitions)

    def close(self) -> None:
        deadline = monotonic() + FINISH_WITHIN
        with self._lock:
            side_writers, self._side_writers = self._side_writers.values(), {}
        for each in side_writers:
            each.finish()
        for each in side_writers:
            each.join(max(0, deadline - monotonic()))
        self._writer.close()
        self.cluster.close()

    @contextmanager
    def _reader(
        self, topic: Topic, partition: int | None = None
    ) -> Iterator[tuple[Any, list[Any], TopicInfo]]:
        info = self.cluster.info(topic, max_age=0)
        numbers = range(info.partitions) if partition is None else [partition]
        partitions = [TopicPartition(self._kafka.topic(topic), number) for number in numbers]
        # A reader asks nothing else once it fetches, so it can idle in long waits.
        settings = consumer_settings(self._max_bytes) | {"fetch_max_wait_ms": 3000}
        with closing(connect(KafkaConsumer, self._kafka, **settings)) as consumer, translated():
            consumer.assign(partitions)
            yield consumer, partitions, info

    def _poll(self, consumer: KafkaConsumer, wait_ms: int, topic: Topic, info: TopicInfo) -> list[Record]:
        """A fetch goes by the topic's name, so only a look after it tells which topic it came from."""
        batch = to_records(consumer.poll(wait_ms, 2000), info.id)
        if (self.cluster.info(topic, max_age=0) if batch else self.cluster.last_seen(topic)) != info:
            raise TopicChanged(f"{self._kafka.topic(topic)} was made again, or has gained partitions")
        return batch


def _beginnings(
    consumer: KafkaConsumer, ends: dict[Any, int], start: Offsets, since: float | None
) -> dict[Any, int]:
    if since is None:
        first = consumer.beginning_offsets(list(ends))
    else:
        found = consumer.offsets_for_times(dict.fromkeys(ends, max(0, int(since * 1000))))
        first = {each: found[each].offset if found.get(each) else end for each, end in ends.items()}
    return {
        each: min(max(offset, start.get(each.partition, 0)), ends[each]) for each, offset in first.items()
    }
