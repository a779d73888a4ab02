"""What commands and workers need from a bus."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from threading import Event
from typing import Protocol

from monitor.model.topics import AnyTopic, Message, Offsets, Record, Topic
from monitor.runtime.errors import OperatorError
from pipelines.errors import BadInput

CHUNK_BYTES = 2 * 2**20
OVERHEAD = 256  # of a record on the wire, and about what one costs in memory
log = logging.getLogger(__name__)


class BusError(OperatorError):
    """The bus cannot be used until a person mends something. The message says what."""

    @property
    def first_line(self) -> str:
        """Without the commands that may follow."""
        return str(self).partition("\n")[0]


class Unavailable(BusError):
    """The bus does not answer at present. The same call may work later."""


class Refused(Unavailable):
    """The group did not take a commit: these partitions may be another worker's by now."""


class MissingTopic(Unavailable):
    """One of oddwatch's own topics is not there, and the cluster does not let it be created."""


class TopicChanged(Unavailable):
    """The topic was made again, or has gained partitions, while it was being read."""


class Client(Protocol):
    def publish(self, messages: Iterable[Message]) -> None:
        """Returns once all are stored, in order. Takes them as they come, in bounded memory."""

    def read(
        self,
        topic: Topic,
        *,
        start: Offsets | None = None,
        since: float | None = None,
        partition: int | None = None,
        follow: bool = False,
    ) -> Iterator[list[Record]]:
        """Batches from `start`, from the time `since`, or from the beginning, up to the present end.

        With `follow` it goes on for ever, and yields an empty batch at that end and whenever it is idle.
        """

    def ends(self, topic: Topic) -> Offsets: ...

    def topic_id(self, topic: Topic) -> str:
        """Store it with any offset. Empty where topics have no ids."""

    def close(self) -> None: ...


class Membership(Protocol):
    """One worker's place in a consumer group."""

    generation: int  # grows with every rebalance
    partitions: frozenset[int] | None  # None during a rebalance
    topic_id: str
    waiting_for: str | None  # why it stays out of the group

    def poll(self, timeout: float, limit: int) -> list[Record]: ...

    def pause(self, partitions: Collection[int]) -> None:
        """Until the next call, `poll` leaves out these partitions, and no others."""

    def seek(self, partition: int, offset: int | None) -> None:
        """None is the earliest record."""

    def first_since(self, partition: int, since: float) -> int:
        """The offset of the first record from that time on, or else the end."""

    def verify(self) -> None:
        """Raises TopicChanged if the records fetched so far may come from a topic with another id."""

    def position(self, partition: int) -> int: ...

    def ends(self) -> Offsets:
        """Asks the broker, so an answer also shows that it is there."""

    def take_expired(self) -> int:
        """How many records the broker has deleted before they were read, since the last call."""

    def committed(self, partition: int) -> tuple[int, str] | None: ...

    def commit(self, offsets: Mapping[int, tuple[int, str]]) -> None:
        """Stores an offset and its metadata for each partition, or raises Refused."""

    def close(self) -> None: ...


class Bus(Client, Protocol):
    def prepare(self) -> None:
        """Sees to it that every topic is there and fit for use."""

    def offer(self, messages: Iterable[Message]) -> None:
        """For the side topics: never waits for a broker. A crash or a long outage may lose the messages."""

    def await_offered(self, topics: Iterable[Topic], seconds: float) -> None:
        """Gives what was offered on these that long to be stored. A topic that is in trouble gets no time."""

    def side_problem(self) -> str | None:
        """Why what is offered is not being written."""

    def join(self, group: str, topic: AnyTopic, single_active: bool) -> Membership:
        """With `single_active`, one member gets every partition and the others stand by."""

    def name_of(self, topic: AnyTopic) -> str:
        """As the operator knows it."""

    def partition_count(self, topic: AnyTopic) -> int: ...

    def partition_of(self, topic: AnyTopic, key: bytes) -> int: ...


def is_same_topic(stored_id: str, topic_id: str) -> bool:
    """Whether offsets stored under the one id count under the other. Without ids they are trusted."""
    return not stored_id or not topic_id or stored_id == topic_id


def follow(
    bus: Client,
    topic: Topic,
    stopping: Event,
    *,
    start: Offsets | None = None,
    since: float | None = None,
    topic_id: str = "",
) -> Iterator[list[Record]]:
    """`read(follow=True)` that outlasts outages. The first empty batch marks the end of the backlog.

    `topic_id` is the one that `start` belongs to. A topic that was made again is read from its beginning.
    """
    position = dict(start or {})
    while not stopping.is_set():
        try:
            earlier_id, topic_id = topic_id, bus.topic_id(topic)
            if not is_same_topic(earlier_id, topic_id):
                position = {}
            for batch in bus.read(topic, start=position, since=since, follow=True):
                if stopping.is_set():
                    return
                if batch and batch[0].topic_id != topic_id:
                    break
                position |= {record.partition: record.offset + 1 for record in batch}
                yield batch
        except TopicChanged as change:
            log.info("%s", change)
        except Unavailable as error:
            log.warning("reading %s: %s; trying again", topic, error)
            stopping.wait(2)


def chunks(messages: Iterable[Message], max_message_bytes: int) -> Iterator[list[Message]]:
    """Cuts messages into pieces that are confirmed one by one, which bounds a sender's memory."""
    chunk: list[Message] = []
    filled = 0
    for message in messages:
        size = len(message.key or b"") + len(message.value or b"") + OVERHEAD
        if size > max_message_bytes:
            raise BadInput(f"a record of {size} bytes is larger than max_message_bytes ({max_message_bytes})")
        chunk.append(message)
        filled += size
        if filled >= CHUNK_BYTES:
            yield chunk
            chunk, filled = [], 0
    if chunk:
        yield chunk
