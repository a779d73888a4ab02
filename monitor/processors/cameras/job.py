"""The video job: its workers share the frames topic's partitions, and each shares its cores among threads."""

import os

import cv2
import torch

from monitor.clips.recorder import Recorder
from monitor.config.root import Config
from monitor.engine.processor import BatchLimits, Job
from monitor.model.topics import Topic
from monitor.processors.cameras.namer import Namer
from monitor.processors.cameras.processor import CameraProcessor
from monitor.sources.video.pullers import pull


def job(config: Config) -> Job:
    video, recorder = config.video, Recorder(config)
    limit_threads()
    return Job(
        "video",
        Topic.FRAMES,
        Topic.VIDEO_STATE,
        CameraProcessor(config, may_lack_weights=True, namer=Namer.of(video), recorder=recorder),
        BatchLimits(video.batch.frames, video.batch.bytes, video.batch.delay),
        single_active=False,
        decoders=min(max(1, _cores() // 2), 8),
        max_lag=video.max_lag,
        sources_move=True,
        warm_up=10,  # motion counts after about a second, which is five frames by default
        background=[pull, recorder.record],
    )


def limit_threads() -> None:
    """The detector's operations are small, and threads that spin between them starve all other work."""
    cv2.setNumThreads(1)
    torch.set_num_threads(min(max(1, _cores() // 4), 4))


def _cores() -> int:
    return len(os.sched_getaffinity(0))
