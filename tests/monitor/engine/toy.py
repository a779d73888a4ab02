"""The smallest processor with state: it sums each source's numbers, and an odd sum is an incident."""

from contextlib import contextmanager
from dataclasses import replace
from threading import Event, Thread

from monitor.engine.processor import BatchLimits, Job, Processor
from monitor.engine.worker import Worker
from monitor.model.alerts import Finding, Kind, Severity
from monitor.model.orders import OrderBook
from monitor.model.state import decoding
from monitor.model.topics import Message, Topic, records
from monitor.views.alerts import decoded
from pipelines.errors import BadInput


class SumProcessor(Processor):
    def __init__(self):
        self.sums, self.changed, self.obeyed, self.watched = {}, {}, [], 0
        self.warmed_with = []

    def adopt(self, shard, state):
        self.sums[shard], self.changed[shard] = {}, set()
        for name, value in state.items():
            with decoding(name):
                self.sums[shard][name.removeprefix("sum/")] = int(value)

    def inherit(self, shard, source, state):
        self.sums[shard][source] = int(state[f"sum/{source}"])
        self.changed[shard].add(source)

    def hand_over(self, shard, source):
        self.sums[shard][source] = 0
        self.changed[shard].add(source)

    def release(self, shard):
        del self.sums[shard], self.changed[shard]

    def parse(self, record):
        if record.value == b"fault":
            raise ZeroDivisionError
        if not (record.value or b"").lstrip(b"-").isdigit():
            raise BadInput("not a number")
        return int(record.value)

    def warm_up(self, batch):
        self.warmed_with += [number for _, _, number in batch]

    def observe(self, batch):
        for shard, record, number in batch:
            source = record.key.decode()
            total = self.sums[shard][source] = self.sums[shard].get(source, 0) + number
            self.changed[shard].add(source)
            if total % 2:
                finding = Finding(severity=Severity.WARNING, summary=f"sum {total}", thumbnail="cGl4ZWxz")
                shard.incidents.fire(Kind.DISK_OUTLIER, source, record.time, finding)
            else:
                shard.incidents.resolve(Kind.DISK_OUTLIER, source, record.time)

    def tick(self, shard, now, watched):
        self.watched += watched

    def changes(self, shard):
        changed, self.changed[shard] = self.changed[shard], set()
        sums = self.sums[shard]
        return {f"sum/{name}": str(sums[name]).encode() if sums[name] else None for name in changed}

    def obey(self, shard, order, now):
        self.obeyed.append(order.id)

    @property
    def totals(self):
        return {name: total for sums in self.sums.values() for name, total in sums.items() if total}


def worker(bus, config, topic=Topic.SMART, orders=None, records=3):
    limits, is_split = BatchLimits(records, 2**20, 0), topic == Topic.FRAMES
    job = Job("disks", topic, Topic.DISK_STATE, SumProcessor(), limits, not is_split, sources_move=is_split)
    return Worker(replace(job, warm_up=2 * is_split), bus, config, orders or OrderBook())


def numbers(pairs, topic=Topic.SMART, start=0):
    return [
        Message(topic, source.encode(), str(number).encode(), 1_700_000_000 + index)
        for index, (source, number) in enumerate(pairs, start)
    ]


def events(bus):
    return [alert for _, alert in decoded(records(bus.read(Topic.ALERTS)))]


@contextmanager
def running(one):
    stopping = Event()
    thread = Thread(target=one.run, args=[stopping])
    thread.start()
    try:
        yield one
    finally:
        stopping.set()
        thread.join()
