"""The video pipeline behind the engine: frames of many cameras in, incidents and reports out."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from heapq import nsmallest
from itertools import groupby
from typing import NamedTuple

from monitor.clips.recorder import Recorder
from monitor.config.root import Config
from monitor.config.video import camera_name
from monitor.engine.processor import Processor, Shard
from monitor.model.orders import Order
from monitor.model.topics import Record
from monitor.processors.cameras.camera import Camera, FrameResult
from monitor.processors.cameras.look_budget import FAR_BEHIND, LookBudget
from monitor.processors.cameras.namer import Namer
from monitor.processors.cameras.pinned_models import PinnedModels
from monitor.processors.cameras.registry import Registry
from monitor.sources.video.footage import END
from pipelines.device import describe_device
from pipelines.errors import BadInput
from pipelines.images.frame_scorer import FrameScorer
from pipelines.video.detector import Detector
from pipelines.video.grid import HEIGHT, WIDTH
from pipelines.video.mask import rasterise
from pipelines.video.observation import Observation
from pipelines.video.picture import Picture, decode
from pipelines.video.stream import Stream

YEAR_9000 = 2.2e11
RETRY_WEIGHTS = 300.0  # seconds
log = logging.getLogger(__name__)


class CameraFrame(NamedTuple):
    camera: str
    picture: Picture | None  # None ends a replay


class Admitted(NamedTuple):
    camera: Camera
    record: Record
    picture: Picture
    stream: Stream
    at: float  # in seconds of footage


class CameraProcessor(Processor[CameraFrame]):
    """With `inline`, live frames are treated as replays are: every deep look is taken, and every training
    is waited for, so that the same frames give the same alerts."""

    def __init__(
        self,
        config: Config,
        *,
        inline: bool = False,
        may_lack_weights: bool = False,
        namer: Namer | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self.namer, self._recorder = namer or Namer(), recorder
        self.detector = Detector(config.video.device, config.video.weights, may_lack_weights=may_lack_weights)
        self.device = describe_device(self.detector.device, config.video.device)
        self._inline, self._pins, self._budget = inline, PinnedModels(self.detector), LookBudget()
        # Always the same thread: glibc would keep each new one's scratch memory in an arena of its own.
        self._trainer = ThreadPoolExecutor(1, "train")
        self._loader, self._loaded_at = ThreadPoolExecutor(1, "weights"), 0.0
        self._registries: dict[Shard, Registry] = {}
        self._refused: set[str] = set()  # for lack of room, since the last tick
        self._has_live_frames = False
        self._decoded: dict[str, Picture] = {}  # each camera's last, since a still one repeats its JPEG
        if self.problem:
            log.warning("%s", self.problem)
        self.configure(config)

    @property
    def problem(self) -> str | None:
        if self.detector.missing is None:
            return None
        effect = (
            "Cameras see less" if self.detector.can_learn else "Cameras see only motion, and none is learned"
        )
        return f"{effect}: {self.detector.missing}. Run `oddwatch weights FOLDER`, and set video.weights."

    def configure(self, config: Config) -> None:
        self._pins.load(config.video)
        self._video = config.video
        for registry in self._registries.values():
            registry.configure(config.video)

    def adopt(self, shard: Shard, state: Mapping[str, bytes]) -> None:
        self._registries[shard] = Registry(shard, self._video, self._pins, self.namer)
        self._registries[shard].restore(state, self.detector)

    def inherit(self, shard: Shard, source: str, state: Mapping[str, bytes]) -> None:
        self._registries[shard].inherit(source, state, self.detector)

    def hand_over(self, shard: Shard, source: str) -> None:
        if camera := self._registries[shard].cameras.get(source):
            camera.intrusions.raise_waiting()
        self.namer.settle()  # no answer may raise anything afterwards
        self._registries[shard].hand_over(source)
        if self._recorder and self.camera(source) is None:
            self._recorder.forget([source])

    def release(self, shard: Shard) -> None:
        registry = self._registries.pop(shard)
        if self._recorder:
            self._recorder.forget(registry.cameras)

    def parse(self, record: Record) -> CameraFrame:
        if not record.key:
            raise BadInput("a frame needs its camera's name as the record's key")
        try:
            name = camera_name(record.key.decode())
        except UnicodeDecodeError:
            raise BadInput("the record's key, the camera's name, is not UTF-8") from None
        if not 0 <= record.time < YEAR_9000:
            raise BadInput("the record's timestamp is no capture time in milliseconds since 1970")
        if record.replay and record.value == END:
            return CameraFrame(name, None)
        last = self._decoded.get(name)
        picture = last if last and last.source == record.value else decode(record.value or b"")
        if isinstance(picture.source, bytes):
            self._decoded[name] = picture
        return CameraFrame(name, picture)

    def warm_up(self, batch: Sequence[tuple[Shard, Record, CameraFrame]]) -> None:
        def is_watched(shard: Shard, _: Record, frame: CameraFrame) -> bool:
            camera = self._registries[shard].cameras.get(frame.camera)
            return bool(camera and not camera.presence.gone and frame.picture)

        self._score([each for entry in batch if is_watched(*entry) and (each := self._admit(*entry))])

    def observe(self, batch: Sequence[tuple[Shard, Record, CameraFrame]]) -> list[FrameResult]:
        """The results on the frames that were not rejected."""
        results = []
        for ended, entries in groupby(batch, lambda entry: entry[2].picture is None):
            if ended:
                for shard, _, frame in entries:
                    self._end(self._registries[shard], frame.camera)
            else:
                results += self._judge([each for entry in entries if (each := self._admit(*entry))])
        return results

    def tick(self, shard: Shard, now: float, watched: float) -> None:
        self._make_room()
        if shard is next(iter(self._registries)):  # once for the whole worker
            self._train()
            self._decoded = {}  # no picture outlasts its camera
            self._share_looks()
            if self.detector.missing and not 0 <= now - self._loaded_at < RETRY_WEIGHTS:
                self._loaded_at = now
                self._loader.submit(self.detector.load)
        self._registries[shard].tick(now, watched)

    def collect(self) -> None:
        self.namer.collect()

    def holds_events(self) -> bool:
        return self.namer.holds_events()

    def complete_events(self) -> None:
        self.namer.settle()

    def flush(self) -> None:
        for camera in self._cameras():
            camera.intrusions.raise_waiting()

    def changes(self, shard: Shard) -> Mapping[str, bytes | None]:
        return self._registries[shard].changes()

    def obey(self, shard: Shard, order: Order, now: float) -> None:
        if order.domain != "disk" and order.source:
            self._registries[shard].obey(order.source, order)
            if self._recorder and order.action == "erase":
                self._recorder.forget([order.source])

    def camera(self, name: str) -> Camera | None:
        return next((each for each in self._cameras() if each.name == name), None)

    def _admit(self, shard: Shard, record: Record, frame: CameraFrame) -> Admitted | None:
        registry, name = self._registries[shard], frame.camera
        camera = registry.cameras.get(name)
        if camera is None and name not in self._video.cameras and self._count() >= self._video.max_cameras:
            self._refused.add(name)
            shard.rejections.append((record, f"this worker has video.max_cameras ({self._count()}) already"))
            return None
        if camera is None:
            camera = registry.add(name)
            self._budget.share_among(self._count())
        self._has_live_frames |= not (record.replay or self._inline)
        # A replay has all the time that it needs, unless live cameras would pay for it.
        is_limited = self._has_live_frames and (not record.replay or shard.lag > FAR_BEHIND)
        # An armed zone is blind between looks.
        is_limited = is_limited and not any(camera.intrusions.armed(record.time).values())
        camera.life.look_rate = self._budget.rate if is_limited else math.inf
        stream, at = camera.life.advance(record.time)
        if camera.life.clock.is_stuck or frame.picture is None:
            shard.rejections.append((record, "the camera's timestamps stand still"))
            return None
        return Admitted(camera, record, frame.picture, stream, at)

    def _judge(self, frames: list[Admitted]) -> list[FrameResult]:
        results = []
        for frame, observation in zip(frames, self._score(frames), strict=True):
            with self.namer.naming(frame.camera.shard.incidents, frame.record, frame.camera.settings.mask):
                results.append(frame.camera.see(frame.record, frame.picture, observation))
            self._registries[frame.camera.shard].reporter.follow(frame.camera, results[-1])
            if self._recorder:
                self._recorder.add(frame.camera.name, frame.camera.frame_for_clips(frame.record))
        for camera in dict.fromkeys(frame.camera for frame in frames if frame.record.replay or self._inline):
            # A replay would outrun its training, and its events would be missed and learned.
            if camera.training is None and camera.life.learner.is_due:
                camera.start_training(self._trainer, self.detector, and_wait=True)
        return results

    def _score(self, frames: list[Admitted]) -> list[Observation]:
        places: dict[FrameScorer | None, list[int]] = defaultdict(list)
        for place, frame in enumerate(frames):
            pinned = frame.camera.pinned
            places[pinned if isinstance(pinned, FrameScorer) else None].append(place)
        results: dict[int, Observation] = {}
        for scorer, chosen in places.items():
            results |= zip(chosen, self._score_with(scorer, [frames[place] for place in chosen]), strict=True)
        return [results[place] for place in range(len(frames))]

    def _score_with(self, scorer: FrameScorer | None, frames: list[Admitted]) -> list[Observation]:
        if scorer is None:
            return self.detector.score([(frame.stream, frame.at, frame.picture) for frame in frames])
        masks = [rasterise(frame.camera.settings.mask, WIDTH, HEIGHT) > 0 for frame in frames]
        scores = scorer.scores([frame.picture.image for frame in frames], masks)
        return [
            Observation.of_whole_frame(frame.at, score) for frame, score in zip(frames, scores, strict=True)
        ]

    def _train(self) -> None:
        """One camera at a time, beside the scoring; first those that see less until then."""
        cameras = list(self._cameras())
        for camera in cameras:
            camera.finish_training()
        due = [camera for camera in cameras if camera.life.learner.is_due]
        if due and not any(camera.training for camera in cameras):
            first = max(due, key=lambda camera: (camera.life.is_urgent, camera.life.learner.unlearned))
            first.start_training(self._trainer, self.detector, and_wait=False)

    def _share_looks(self) -> None:
        live = [camera for camera in self._cameras() if camera.life.stream and not camera.presence.replay]
        shards = {camera.shard for camera in live}
        self._has_live_frames = bool(live) and not self._inline
        streams = [camera.life.stream for camera in live if camera.life.stream]
        if streams:
            self._budget.review(max(shard.lag for shard in shards), streams)

    def _end(self, registry: Registry, name: str) -> None:
        if name in registry.cameras:
            registry.stop(registry.cameras[name], "ended")

    def _cameras(self) -> Iterator[Camera]:
        return (camera for registry in self._registries.values() for camera in registry.cameras.values())

    def _count(self) -> int:
        return sum(len(registry.cameras) for registry in self._registries.values())

    def _make_room(self) -> None:
        """Stopped cameras give way to new ones: first those with no model, then the longest gone."""
        refused, self._refused = len(self._refused), set()
        gone = (
            each for each in self._cameras() if each.presence.gone and each.name not in self._video.cameras
        )
        for camera in nsmallest(
            refused, gone, key=lambda c: (c.life.learner.model is not None, -c.presence.quiet)
        ):
            self._registries[camera.shard].remove(camera)
