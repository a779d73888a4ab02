"""The bus of one box. Frames, reports and previews pass through memory; the rest is one SQLite file."""

import fcntl
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from threading import Condition
from typing import TextIO

from monitor.bus.interface import BusError, Unavailable, chunks
from monitor.bus.sqlite import Log
from monitor.config.root import Config, kept_for
from monitor.model.topics import (
    COMPACTED,
    INPUTS,
    TOMBSTONE_SECONDS,
    AnyTopic,
    Message,
    Offsets,
    Record,
    Topic,
)

IN_MEMORY = {
    Topic.FRAMES: None,
    Topic.REPORTS: 60,
    Topic.PREVIEWS: 10,
    Topic.HEARTBEATS: None,
}  # seconds kept
FRAME_QUEUE_BYTES = 64 * 2**20
FRAME_QUEUE_WAIT = 20
SWEEP_EVERY = 10


def lock_data_dir(folder: Path) -> TextIO:
    """Until the file is closed."""
    (folder / "lock").touch(mode=0o600)
    file = (folder / "lock").open()
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise BusError(f"another oddwatch is running on {folder}") from None
    return file


class EmbeddedBus:
    def __init__(self, config: Config) -> None:
        self._config = config
        config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock_file = lock_data_dir(config.data_dir)
        (path := config.data_dir / "oddwatch.db").touch(mode=0o600)
        try:
            self._file = Log(str(path))
        except BusError:
            self._lock_file.close()
            raise
        self._memory = Log(":memory:", time.time_ns() // 1000)  # past every offset of an earlier run
        self.news = {topic: Condition() for topic in Topic}  # apart, or each frame would wake every reader
        self.queued_frame_bytes = 0
        self._swept = time.monotonic()

    def prepare(self) -> None:
        self._sweep()

    def log(self, topic: Topic) -> Log:
        return self._memory if topic in IN_MEMORY else self._file

    def publish(self, messages: Iterable[Message]) -> None:
        for chunk in chunks(messages, self._config.max_message_bytes):
            self._queue_frames(sum(len(m.value or b"") for m in chunk if m.topic == Topic.FRAMES))
            for log, run in groupby(chunk, lambda message: self.log(message.topic)):
                log.append(list(run), time.time())
            for topic in {message.topic for message in chunk}:
                with self.news[topic]:
                    self.news[topic].notify_all()
        if time.monotonic() - self._swept > SWEEP_EVERY:
            self._swept = time.monotonic()
            self._sweep()

    def offer(self, messages: Iterable[Message]) -> None:
        self.publish(messages)

    def await_offered(self, topics: Iterable[Topic], seconds: float) -> None:
        """It is stored already."""

    def side_problem(self) -> str | None:
        return None  # all topics share one file, whose failure ends the daemon

    def topic_id(self, topic: Topic) -> str:
        return ""

    def read(
        self,
        topic: Topic,
        *,
        start: Offsets | None = None,
        since: float | None = None,
        partition: int | None = None,
        follow: bool = False,
    ) -> Iterator[list[Record]]:
        position, end = (
            max((start or {}).get(0, 0), self.log(topic).first_since(topic, since)),
            self.ends(topic)[0],
        )
        while position < end:
            batch, position = self.log(topic).read(topic, position, 1000)
            if batch:
                yield batch
        if follow:
            yield []
        while follow:
            batch, position = self.fetch(topic, position, 1000, 0.5)
            yield batch

    def ends(self, topic: Topic) -> Offsets:
        return {0: self.log(topic).ends[topic]}

    def fetch(self, topic: Topic, start: int, limit: int, timeout: float) -> tuple[list[Record], int]:
        log = self.log(topic)
        with self.news[topic]:
            self.news[topic].wait_for(lambda: log.ends[topic] > start, timeout)
        return log.read(topic, start, limit)

    def join(self, group: str, topic: AnyTopic, single_active: bool) -> "SoleMember":
        assert isinstance(topic, Topic)
        return SoleMember(self, self._file, group, topic)

    def name_of(self, topic: AnyTopic) -> str:
        return str(topic)

    def partition_count(self, topic: AnyTopic) -> int:
        return 1

    def partition_of(self, topic: AnyTopic, key: bytes) -> int:
        return 0

    def close(self) -> None:
        self._file.close()
        self._lock_file.close()

    def _queue_frames(self, size: int) -> None:
        """Holds the sender back while the queue is full."""
        if size:
            with (news := self.news[Topic.FRAMES]):
                if not news.wait_for(lambda: self.queued_frame_bytes < FRAME_QUEUE_BYTES, FRAME_QUEUE_WAIT):
                    raise Unavailable("the queue of frames is full: is the video pipeline running?")
                self.queued_frame_bytes += size

    def _sweep(self) -> None:
        self._file.trim(Topic.CLIPS, self._config.retention.clips_bytes)
        for topic in set(Topic) - INPUTS.keys():  # those go when they have been scored
            kept = TOMBSTONE_SECONDS if topic in COMPACTED else kept_for(topic, self._config.retention)
            self.log(topic).expire(topic, time.time() - (IN_MEMORY.get(topic) or kept))


class SoleMember:
    """A group of one, with one partition."""

    generation = 1
    partitions: frozenset[int] | None = frozenset({0})
    topic_id = ""
    waiting_for: str | None = None

    def __init__(self, bus: EmbeddedBus, commits: Log, group: str, topic: Topic) -> None:
        self._bus, self._commits, self._group, self._topic = bus, commits, group, topic
        self._position: int | None = None

    def poll(self, timeout: float, limit: int) -> list[Record]:
        if self._position is None:
            return []
        batch, self._position = self._bus.fetch(self._topic, self._position, limit, timeout)
        if batch and self._topic == Topic.FRAMES:
            self._bus.log(self._topic).delete_before(self._topic, self._position)
            with (news := self._bus.news[Topic.FRAMES]):
                self._bus.queued_frame_bytes -= sum(len(record.value or b"") for record in batch)
                news.notify_all()
        return batch

    def pause(self, partitions: Collection[int]) -> None:
        """A partition waits only for others, and here are none."""

    def seek(self, partition: int, offset: int | None) -> None:
        start = 0 if offset is None or self._topic in IN_MEMORY else offset
        first, end = self._bus.log(self._topic).read(self._topic, start, 1)
        self._position = first[0].offset if first else end

    def first_since(self, partition: int, since: float) -> int:
        return self._bus.log(self._topic).first_since(self._topic, since)

    def verify(self) -> None:
        """Nobody can delete a topic here."""

    def position(self, partition: int) -> int:
        return self._position or 0

    def ends(self) -> Offsets:
        return self._bus.ends(self._topic)

    def take_expired(self) -> int:
        return 0  # frames and readings wait until they are scored

    def committed(self, partition: int) -> tuple[int, str] | None:
        return self._commits.committed(self._group)

    def commit(self, offsets: Mapping[int, tuple[int, str]]) -> None:
        for offset, metadata in offsets.values():
            self._commits.commit(self._group, offset, metadata)
            if self._topic == Topic.SMART:
                self._commits.delete_before(self._topic, offset)

    def close(self) -> None:
        """There is no group to leave."""
