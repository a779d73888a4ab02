"""What the engine runs: a job, its processor, and the shards that the processor works on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Generic, NamedTuple, TypeVar, cast

from monitor.bus.interface import Bus
from monitor.config.root import Config
from monitor.model.alerts import Alert, Finding, Kind, Reason
from monitor.model.arming import Arming
from monitor.model.incidents import Ending, Incidents
from monitor.model.orders import Order
from monitor.model.scores import ScoreLog
from monitor.model.topics import AnyTopic, Message, Record, Topic
from pipelines.trigger import Level, Persistence

Parsed = TypeVar("Parsed")
INTERRUPTED = Level(math.inf, math.inf), Persistence(0, 0)


@dataclass(eq=False)
class Shard:
    """What one worker owns at a time, and where a processor leaves its output for it.

    For video it is one partition of the frames topic; for the other jobs, the whole topic.
    """

    number: int = 0
    incidents: Incidents = field(default_factory=Incidents)
    scores: ScoreLog | None = None  # offline commands record none
    reports: list[Message] = field(default_factory=list)  # and previews; a crash may lose them
    copies: list[Message] = field(default_factory=list)  # published at once, and before the next commit
    lag: float = 0.0  # seconds that its oldest unscored record had waited, at the last tick
    rejections: list[tuple[Record, str]] = field(default_factory=list)
    arming: Arming = field(default_factory=Arming)  # the worker keeps it up to date

    def track(
        self,
        kind: Kind,
        source: str,
        time: float,
        score: float,
        level: Level,
        persistence: Persistence,
        labels: dict[str, str],
        describe: Callable[[], Finding],
        conclude: Callable[[Alert], Ending] | None = None,
        *,
        part: str = "",
    ) -> bool:
        """`Incidents.track`, with the score recorded for `tune`."""
        self.record(kind, source, time, score, (level, persistence), labels, part)
        return self.incidents.track(
            kind, source, time, score, level, persistence, describe, conclude, part=part
        )

    def interrupt(self, kind: Kind, source: str, time: float, reason: Reason, *, part: str = "") -> None:
        """Ends a tracked incident for a reason other than its scores."""
        self.record(kind, source, time, math.nan, INTERRUPTED, {}, part)
        self.incidents.resolve(kind, source, time, reason, part=part)

    def record(
        self,
        kind: Kind,
        source: str,
        time: float,
        score: float,
        rule: tuple[Level, Persistence],
        labels: dict[str, str],
        part: str,
        interval: float = 0.0,
    ) -> None:
        """For a processor that runs the trigger itself."""
        if self.scores is not None:
            series = self.scores.series(kind, source, *rule, labels, part=part, interval=interval)
            series.times.append(time)
            series.scores.append(score)


class Processor(Generic[Parsed]):
    """Turns records into incidents. It does no I/O on the bus and reads no clock.

    Override only the methods that the job needs. One thread calls all of them but `parse`.
    """

    device: str | None = None  # what it computes on, for `status`

    @property
    def problem(self) -> str | None:
        """What it lacks to work fully, such as weights."""
        return None

    def adopt(self, shard: Shard, state: Mapping[str, bytes]) -> None:
        """Takes on a shard, with the entries that `changes` gave up to its last checkpoint.

        Decode each entry inside `with decoding(name)`, so that a damaged one is named to the operator.
        """

    def inherit(self, shard: Shard, source: str, state: Mapping[str, bytes]) -> None:
        """Takes the entries `<kind>/<source>` of a source that has moved here from another shard.

        Called before the source's first record, if the job has `sources_move`. `changes` must give them too.
        """

    def hand_over(self, shard: Shard, source: str) -> None:
        """Forgets a source that another shard has inherited. The engine sees to its incidents."""

    def release(self, shard: Shard) -> None:
        """Forgets a shard that is now another worker's."""

    def parse(self, record: Record) -> Parsed:
        """Raises BadInput to reject the record. May run on several threads at once."""
        return cast(Parsed, None)

    def warm_up(self, batch: Sequence[tuple[Shard, Record, Parsed]]) -> None:
        """Records that the shard's last owner has scored. Nothing may be raised or stored for them."""

    def observe(self, batch: Sequence[tuple[Shard, Record, Parsed]]) -> object:
        """Scores records, which are in order within each partition. The engine ignores the result."""
        return None

    def tick(self, shard: Shard, now: float, watched: float) -> None:
        """Called about once a second.

        `watched` is how many of the seconds since the last tick count towards a source's silence: none
        while the worker is behind or the broker is away.
        """

    def collect(self) -> None:
        """Takes in what its own threads have finished. Called in every round, before a checkpoint is due."""

    def holds_events(self) -> bool:
        """Whether events that are due should wait a moment, because one is not complete.

        They are stored meanwhile. After a crash, they are published as they were.
        """
        return False

    def complete_events(self) -> None:
        """Called before events are published, also by a worker that is stopping and does not wait."""

    def flush(self) -> None:
        """The worker is stopping: raises now what was waiting for further records."""

    def changes(self, shard: Shard) -> Mapping[str, bytes | None]:
        """State entries that changed since the last call, each under 2 MB. None deletes one."""
        return {}

    def obey(self, shard: Shard, order: Order, now: float) -> None:
        """Every shard gets every order once, whichever of them has the source.

        After `inherit`, it gets again those of the source's orders that the entries do not reflect.
        """

    def configure(self, config: Config) -> None:
        """Takes a reloaded config; or raises BadInput, having changed nothing."""


class BatchLimits(NamedTuple):
    records: int
    bytes: int
    delay: float  # seconds that the oldest record may wait


@dataclass(frozen=True)
class WorkerContext:
    """What a thread beside a worker may use."""

    bus: Bus
    config: Callable[[], Config]  # the latest, after any reload
    owns: Callable[[str], bool]  # whether a record with this key would reach this worker
    stopping: Event


@dataclass(frozen=True)
class Job:
    name: str  # also of its consumer group
    topic: AnyTopic
    state: Topic
    processor: Processor[Any]
    batch: BatchLimits
    single_active: bool = True  # one elected worker reads every partition, and the others stand by
    decoders: int = 0  # threads that parse beside the scoring thread
    max_lag: float | None = None  # records that have waited longer may be shed
    sources_move: bool = False  # a record's key is its source, which may come from another partition
    warm_up: int = 0  # records of each source that are read again after a takeover
    backlog: float | None = None  # seconds: where a shard without a checkpoint begins, if not at the start
    checkpoint_every: float | None = None  # seconds, in place of the engine's own interval
    background: Sequence[Callable[[WorkerContext], None]] = ()  # each on its own thread, until `stopping`
