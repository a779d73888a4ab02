"""What operators tell the daemon. Orders travel on the control topic, so that every worker hears them."""

import logging
from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from monitor.model.alerts import Kind
from monitor.model.hours import Weekly
from monitor.model.topics import Message, Record, Topic

Action = Literal["silence", "acknowledge", "normal", "relearn", "retire", "erase", "arm", "disarm"]
HAND_OVER = b"hand-over/"  # starts the key of one
log = logging.getLogger(__name__)


class Order(BaseModel):
    """Undoing an order publishes it again, under the same id, with `undone` set."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1, 2] = 1  # 2 has a `zone`. 0.1.0 must skip it, or it would silence every zone.
    id: str
    action: Action
    domain: Literal["camera", "disk"] | None = None
    source: str | None = None
    incident: str | None = None
    fault: str | None = None  # of a camera's picture, as that incident names it
    kind: Kind | None = None  # of that incident, or of the alerts to silence
    labels: dict[str, str] = {}  # it is for the sources that have all of them
    zone: str | None = None
    ends: AwareDatetime | None = None
    weekly: Weekly | None = None  # the hours in which a silence holds
    author: str = ""
    comment: str = ""
    created: AwareDatetime
    undone: bool = False

    def covers(self, source: str | None, labels: Mapping[str, str], zone: str | None) -> bool:
        return (
            self.source in (None, source)
            and self.zone in (None, zone)
            and self.labels.items() <= labels.items()
        )

    def message(self) -> Message:
        return Message(Topic.CONTROL, self.id.encode(), self.model_dump_json().encode(), partition=0)


class HandOver(BaseModel):
    """From one worker to another: this shard is to drop the source, which has moved to another."""

    format: Literal[1] = 1
    source: str
    shard: int
    incidents: list[str]  # the ids of those that moved with it
    created: AwareDatetime

    def message(self) -> Message:
        key = HAND_OVER + f"{self.shard}/{self.source}".encode()
        return Message(Topic.CONTROL, key, self.model_dump_json().encode(), partition=0)


class OrderBook:
    """The control topic in memory. One thread adds to it; any may read."""

    def __init__(self) -> None:
        self._read: tuple[str, dict[bytes | None, tuple[int, Order | HandOver]]] = "", {}  # set in one step

    def add(self, batch: Iterable[Record]) -> None:
        topic_id, orders = self._read[0], dict(self._read[1])
        for record in batch:
            if record.topic_id != topic_id:  # the topic was deleted, and its orders with it
                topic_id, orders = record.topic_id, {}
            orders.pop(record.key, None)
            try:
                if record.value is not None:
                    model = HandOver if (record.key or b"").startswith(HAND_OVER) else Order
                    orders[record.key] = record.offset, model.model_validate_json(record.value)
            except ValidationError:
                log.warning(
                    "offset %d of the control topic is no order that this oddwatch knows", record.offset
                )
        self._read = topic_id, orders

    def numbered(self) -> tuple[str, list[tuple[int, Order | HandOver]]]:
        """The topic's id, and each order or hand-over with its offset."""
        topic_id, orders = self._read
        return topic_id, list(orders.values())

    def all(self) -> list[Order]:
        return [order for _, order in self.numbered()[1] if isinstance(order, Order)]

    def hand_overs(self) -> list[HandOver]:
        return [each for _, each in self.numbered()[1] if isinstance(each, HandOver)]

    def standing(self) -> list[Order]:
        return [order for order in self.all() if not order.undone]
