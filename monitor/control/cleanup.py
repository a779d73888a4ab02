"""Carries out erasures, and clears away the orders that have no effect any more."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from threading import Event

from monitor.bus.embedded import EmbeddedBus
from monitor.bus.interface import Bus, Unavailable
from monitor.config.root import Retention
from monitor.control.listing import replaced
from monitor.model.arming import ARMING
from monitor.model.orders import HandOver, Order, OrderBook
from monitor.views.alerts import open_incidents
from monitor.views.erasure import ALERTS_SETTLE, SCORES_SETTLE, Erased

ON_RECORD = timedelta(days=7)
SWEEP_EVERY = timedelta(minutes=1)
ACKNOWLEDGED_FOR = timedelta(days=365)  # on record; the disk itself stays quiet for longer
log = logging.getLogger(__name__)


def spent(orders: Sequence[Order], retention: Retention, now: datetime) -> list[Order]:
    # Kafka drops whole segments, which may outlast the retention; until then the order hides their records.
    hidden_for = 1.25 * max(retention.alerts, retention.scores)
    over, found = replaced(orders), []
    settled = [
        order
        for order in orders
        if order.action in ARMING and not order.ends and now - order.created > ON_RECORD
    ]
    for order in orders:
        if order.ends:
            is_spent = now - order.ends > ON_RECORD
        elif order.action in ARMING:
            later = (each for each in settled if each.created > order.created)
            is_spent = any(each.covers(order.source, order.labels, order.zone) for each in later)
        elif order.action == "acknowledge":
            is_spent = order.id in over or now - order.created > ACKNOWLEDGED_FOR
        elif order.action == "normal":
            is_spent = order.id in over
        else:
            overdue = (now - order.created - ON_RECORD).total_seconds()
            is_spent = order.action != "silence" and overdue > hidden_for * (order.action == "erase")
        if is_spent:
            found.append(order)
    return found


class OrderCleanup:
    """Every daemon runs one; doing its work twice does no harm."""

    def __init__(self, bus: Bus, orders: OrderBook, retention: Retention) -> None:
        self._bus, self._orders, self._retention = bus, orders, retention
        self._purged: set[tuple[str, int]] = set()
        self._swept = datetime.now(UTC)

    def run(self, stopping: Event) -> None:
        while not stopping.wait(1):
            try:
                self.step(datetime.now(UTC))
            except Unavailable as error:
                log.warning("clearing away spent orders: %s; trying again later", error)

    def step(self, now: datetime) -> None:
        orders = self._orders.all()
        if isinstance(self._bus, EmbeddedBus):
            self._purge(self._bus, [order for order in orders if order.action == "erase"], now)
        if now - self._swept > SWEEP_EVERY:
            self._swept = now
            over: list[Order | HandOver] = [
                *spent(orders, self._retention, now),
                *self._overtaken(orders, now),
            ]
            over += [each for each in self._orders.hand_overs() if now - each.created > ON_RECORD]
            self._bus.publish(each.message()._replace(value=None) for each in over)

    def _overtaken(self, orders: list[Order], now: datetime) -> list[Order]:
        """The acknowledgements of disks that have since got worse."""
        standing = [o for o in orders if o.action == "acknowledge" and not o.undone]
        alerts = open_incidents(self._bus) if standing else []
        began = {alert.subject: alert.data.started for alert in alerts if alert.type.domain == "disk"}
        return [order for order in standing if began.get(order.source or "", order.created) > order.created]

    def _purge(self, bus: EmbeddedBus, erasures: list[Order], now: datetime) -> None:
        """At once, and again when the workers' last records are in."""
        due = {
            (order.id, delay)
            for order in erasures
            for delay in (0, ALERTS_SETTLE, SCORES_SETTLE)
            if delay == 0 or (now - order.created).total_seconds() > delay
        }
        if due - self._purged:
            Erased(erasures).purge(bus)
        self._purged = due
