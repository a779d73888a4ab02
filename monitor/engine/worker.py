"""The loop that every job runs: poll, batch, observe, tick, checkpoint."""

import logging
import time
from collections import Counter
from contextlib import closing, suppress
from threading import Event, Lock

from monitor.bus.interface import Bus, Unavailable, is_same_topic
from monitor.config.root import Config
from monitor.engine.batcher import Batcher, Lag, Shedder
from monitor.engine.moves import Moves
from monitor.engine.outbox import Outbox, PartitionState
from monitor.engine.ownership import Ownership
from monitor.engine.processor import Job
from monitor.engine.source_metrics import SourceMetrics
from monitor.engine.stats import WorkerStats
from monitor.engine.warm_up import warm_up
from monitor.model.arming import Arming
from monitor.model.orders import HandOver, OrderBook
from monitor.model.topics import INPUTS, UNREADABLE_HEADER, Record, Topic
from monitor.runtime import metrics
from pipelines.errors import BadInput

TICK = 1.0
REPEAT_AFTER = 30.0  # seconds before the same failure is logged again
WORKING_FOR = 15.0  # seconds after its last whole round
CAUGHT_UP = 3.0  # seconds of lag, or between ticks, past which a quiet source may only seem so
CHECKPOINT_EVERY = (5.0, 60.0)  # at least, and at most
ALERT_WITHIN = (0.05, 10.0)
CHECKPOINT_SHARE = 0.1  # of the worker's time, within those bounds
HOLD_STEP = 0.02  # seconds between questions to a processor that holds events
log = logging.getLogger(__name__)


class Worker:
    def __init__(self, job: Job, bus: Bus, config: Config, orders: OrderBook) -> None:
        self.job = job
        self.stats = WorkerStats(job.name, device=job.processor.device)
        self.rounds = 0  # stands still only if the thread is stuck
        self.last_contact = float("-inf")
        self._bus, self._orders = bus, orders
        self._max_bytes = config.max_message_bytes
        self._membership = bus.join(job.name, job.topic, job.single_active)
        self._outbox = Outbox(bus, self._membership, job)
        self._batcher = Batcher(job.batch, self._parse, job.decoders)
        self._owned = Ownership(job, bus, self._membership, self._outbox, self._batcher)
        can_move = job.sources_move and config.kafka
        self._moves = Moves(bus, job, self._outbox, self._owned, orders) if can_move else None
        self._source_metrics, self._max_sources = SourceMetrics(job.name), config.metrics.max_sources
        self._lag = Lag()
        self._shedder = None if job.max_lag is None else Shedder(job.max_lag)
        self._processor_lock = Lock()
        self._polled = self._ticked = self._checkpointed = self._held_until = float("-inf")
        self._checkpoint_cost = 0.0
        self._complaint = "", 0.0  # the last failure in the log, and when
        self._failure: str | None = None  # why the last checkpoint did not complete

    def run(self, stopping: Event) -> None:
        if self.stats.device:
            log.info("%s: scoring on %s", self.job.name, self.stats.device)
        with closing(self._membership):
            while not stopping.is_set():
                self.rounds += 1
                try:
                    self.step()
                except Unavailable as error:
                    self._report_failure(error)
                    stopping.wait(0.5)
            with self._processor_lock, suppress(Unavailable):  # what is not committed, a successor does again
                self._drain()

    def step(self) -> None:
        self._fetch()
        with self._processor_lock:
            if not self._owned.settle():
                return
            self._publish_copies()  # what an outage left
            arming = Arming(self._orders.all(), time.time())
            for state in self._owned.states:
                state.shard.arming = arming
            if self._batcher.due_in(time.monotonic()) == 0:
                self._score()
            if time.monotonic() - self._ticked >= TICK:
                self._tick()
            self.job.processor.collect()
            if self._checkpoint_due_in() <= 0:
                if self.job.processor.holds_events():
                    if any(state.has_unstored_events for state in self._owned.states):
                        self._store(self._owned.states, withhold=True)
                    self._held_until = time.monotonic() + HOLD_STEP
                else:
                    self._checkpoint()

    def configure(self, config: Config) -> None:
        with self._processor_lock:
            self.job.processor.configure(config)
            self._max_sources = config.metrics.max_sources

    def owns(self, source: str) -> bool:
        return self._bus.partition_of(self.job.topic, source.encode()) in self._owned.by_partition

    @property
    def is_working(self) -> bool:
        """Whether it has lately been through its whole loop, and its checkpoints complete."""
        return time.monotonic() - self.last_contact < WORKING_FOR

    def _fetch(self) -> None:
        if (room := self._batcher.room) <= 0:
            return
        now = time.monotonic()
        wait = min(self._batcher.due_in(now), self._ticked + TICK - now, self._checkpoint_due_in(), 0.25)
        away = min(now - self._polled, TICK)  # records may have been waiting all the while
        fetched = self._owned.poll(max(0, wait), room)
        now = self._polled = time.monotonic()
        if shedder := self._shedder:
            waited = self._lag.waited
            kept = [r for r in fetched if shedder.admits(r, waited(r.partition, r.offset, now), now)]
            self.stats.count("shed", len(fetched) - len(kept))
            fetched = kept
        self._batcher.add(fetched, now - away)

    def _parse(self, record: Record) -> object:
        """What the processor makes of the record, or why it cannot."""
        if record.headers and (reason := record.header(UNREADABLE_HEADER)):
            return BadInput(reason.decode(errors="replace"))
        if record.value and len(record.value) > self._max_bytes:
            return BadInput(f"the record is larger than max_message_bytes ({self._max_bytes})")
        try:
            return self.job.processor.parse(record)
        except BadInput as refusal:
            return BadInput(str(refusal))  # without its traceback, which would pin the record in memory
        except Exception as fault:  # else this one record would stop the daemon at every start
            log.exception("cannot read offset %d of partition %d", record.offset, record.partition)
            return BadInput(f"could not be read ({type(fault).__name__})")

    def _score(self) -> None:
        began = time.monotonic()
        for partition, offset in self._batcher.first_offsets().items() if self.job.warm_up else ():
            if not (state := self._owned.by_partition[partition]).is_warm:
                warm_up(self._bus, self.job, state, offset, self._parse)
                state.is_warm = True
        if self._moves:
            for state in self._owned.states:  # else a new shard would apply old orders to what it inherits
                self._obey(state, time.time())
            self._moves.welcome(self._batcher.queued())
            if not self._batcher:
                return
        batch = self._batcher.take()
        shards = {partition: state.shard for partition, state in self._owned.by_partition.items()}
        earlier = {shard: len(shard.rejections) for shard in shards.values()}
        good = []
        for record, parsed in batch.entries:
            if isinstance(parsed, BadInput):
                shards[record.partition].rejections.append((record, str(parsed)))
            else:
                good.append((shards[record.partition], record, parsed))
        if good:
            self.job.processor.observe(good)

        rejections = []
        for shard, known in earlier.items():
            shard.rejections[known:] = [
                (r._replace(value=None, headers=()), why) for r, why in shard.rejections[known:]
            ]
            rejections += shard.rejections[known:]
        self.stats.track_rejections((record for record, _ in batch.entries), rejections, time.time())
        self.stats.count("rejected", len(rejections))
        self.stats.count("scored", max(0, len(batch.entries) - len(rejections)))
        metrics.BATCH_RECORDS.labels(self.job.name).observe(len(batch.entries))
        metrics.BATCH_WAIT.labels(self.job.name).observe(began - batch.oldest_arrival)
        metrics.BATCH_TIME.labels(self.job.name).observe(time.monotonic() - began)
        self._publish_copies()

    def _publish_copies(self) -> None:
        if shards := [state.shard for state in self._owned.states if state.shard.copies]:
            self._bus.publish(message for shard in shards for message in shard.copies)
            for shard in shards:
                shard.copies.clear()

    def _tick(self) -> None:
        ends, done = self._membership.ends(), self._owned.done()
        if self.job.topic in INPUTS:  # an old report is no loss
            self.stats.count("shed", self._membership.take_expired())
        clock, now = time.monotonic(), time.time()
        elapsed, self._ticked = clock - self._ticked, clock
        self._lag.mark(ends, done, clock)
        waits = {partition: self._lag.waited(partition, offset, clock) for partition, offset in done.items()}
        reports = []
        for state in self._owned.states:
            self._obey(state, now)
            state.shard.lag = max((waits[partition] for partition in state.offsets), default=0)
            caught_up = max(elapsed, state.shard.lag) < CAUGHT_UP
            self.job.processor.tick(state.shard, now, elapsed if caught_up else 0)
            reports += state.shard.reports
            state.shard.reports.clear()
        self.stats.partitions = sorted(done)
        self.stats.lag_seconds, self.stats.lag_records = (
            max(waits.values(), default=0),
            self._lag.records(done),
        )
        self.stats.problem = self._failure or self._membership.waiting_for or self._bus.side_problem()
        self.stats.lacks = self.job.processor.problem
        self._bus.offer([*reports, self.stats.report(now)])
        if not self._failure:
            self.last_contact = time.monotonic()
            metrics.LAST_CONTACT.labels(self.job.name).set(now)

    def _obey(self, state: PartitionState, now: float) -> None:
        control_id, orders = self._orders.numbered()
        if not is_same_topic(state.control_id, control_id):
            if control_id != self._bus.topic_id(Topic.CONTROL):
                return  # this process has yet to read the new control topic
            state.orders = 0
        state.control_id = control_id or state.control_id
        for offset, order in orders:
            if offset < state.orders:
                continue
            if not isinstance(order, HandOver):
                self.job.processor.obey(state.shard, order, now)
                if order.action in ("retire", "erase"):
                    self._source_metrics.forget(order.source)
            elif self._moves:
                self._moves.obey(state, order, now)
            state.orders = offset + 1

    def _report_failure(self, error: Unavailable) -> None:
        """Also when no tick gets through, so that `status` can give the cause."""
        if error.first_line != self._complaint[0] or time.monotonic() - self._complaint[1] > REPEAT_AFTER:
            log.warning("%s: %s; trying again", self.job.name, error)
            self._complaint = error.first_line, time.monotonic()
        self.stats.problem = error.first_line
        self._bus.offer([self.stats.report(time.time())])

    def _checkpoint_due_in(self) -> float:
        urgent = any(state.urgent for state in self._owned.states)
        least, most = ALERT_WITHIN if urgent else CHECKPOINT_EVERY
        least = min(least, self.job.checkpoint_every or least)
        interval = min(max(least, self._checkpoint_cost / CHECKPOINT_SHARE), most)
        return max(self._checkpointed + interval, self._held_until) - time.monotonic()

    def _checkpoint(self) -> None:
        began, computed = time.monotonic(), time.process_time()
        states = self._owned.states
        self.job.processor.complete_events()
        self._source_metrics.update({state.shard for state in states}, self._max_sources, began)
        try:
            self._store(states)
            self._failure = None
        except Unavailable as error:
            self._failure = f"no checkpoint completes: {error.first_line}"
            raise
        self._checkpointed = time.monotonic()
        # Waiting for an absent broker is no reason to make the next alert wait.
        self._checkpoint_cost = min(self._checkpointed - began, time.process_time() - computed)
        metrics.set_open_incidents(
            self.job.name, Counter(a.type.short for held in states for a in held.shard.incidents.open())
        )

    def _store(self, states: list[PartitionState], *, withhold: bool = False) -> None:
        if not states:
            return
        done = self._owned.done()
        self._owned.verify()
        self._outbox.deliver(states)  # what an outage left unfinished
        open_id = self._bus.topic_id(Topic.OPEN)
        for state in states:
            offsets = {at: done[at] for at in state.offsets}
            self._outbox.stage(state, offsets, time.time(), open_id, withhold=withhold)
        self._outbox.deliver(states)

    def _drain(self) -> None:
        if self._owned.is_settled:
            self._publish_copies()
            while self._batcher:
                self._score()
            self.job.processor.flush()
            self._checkpoint()
            self._checkpoint()  # records that the events are out, so that the next start repeats none
