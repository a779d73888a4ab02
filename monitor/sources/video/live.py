"""Frames from URLs and devices, stamped with the present time. A URL may hold a password: none is logged."""

import errno
import logging
import math
import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from threading import Event

import av
import cv2
import numpy as np

from monitor.config.video import CameraSettings
from monitor.sources.video.certificates import Untrusted, tls_options, why_untrusted
from monitor.sources.video.footage import Footage, Frame, JpegEncoder, decoded
from pipelines.errors import BadInput
from pipelines.video.picture import Pixels

log = logging.getLogger(__name__)

TIMEOUT = 10.0
FIRST_RETRY, LAST_RETRY = 1.0, 15.0
MAX_DRIFT = 10.0  # seconds between a stream's clock and ours, after which ours wins
LOGIN_REFUSED = (
    "401, the login was refused: check the user and password in the URL, and write any @ : / ? # % in them "
    "percent-encoded, such as %40 for @. If they are right, set the camera's digest algorithm to MD5: "
    "FFmpeg does not speak SHA-256 digests"
)
REPEAT_FOR = 0.7  # seconds; a picture that stays the same for a whole one counts as stalled
BLOCKS_ACROSS, SAME_LUMA = 80, 3  # no block of an unchanged picture differs by more grey levels
LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "nv12", "gray"}
UNTIMED = {"mpjpeg", "mjpeg", "jpeg_pipe", "png_pipe", "image2"}  # FFmpeg makes up their timestamps


class SparingEncoder:
    """While a picture does not change, it gives the last JPEG again, which a worker need not decode."""

    def __init__(self, max_size: int) -> None:
        self._encode = JpegEncoder(max_size)
        self._time, self._jpeg = -math.inf, b""
        self._blocks: Pixels = np.zeros(0, np.uint8)

    def __call__(self, moment: float, frame: av.VideoFrame) -> bytes:
        if frame.format.name not in LUMA_FIRST:
            return self._encode(frame)
        luma = np.asarray(frame.planes[0], np.uint8).reshape(frame.height, -1)[:, : frame.width]
        side = max(1, frame.width // BLOCKS_ACROSS)
        blocks = cv2.resize(luma, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)
        is_recent = 0 <= moment - self._time < REPEAT_FOR and blocks.shape == self._blocks.shape
        if not (is_recent and cv2.norm(blocks, self._blocks, cv2.NORM_INF) <= SAME_LUMA):
            self._time, self._blocks, self._jpeg = moment, blocks, self._encode(frame)
        return self._jpeg


def is_live(source: str) -> bool:
    return "://" in source or Path(source).is_char_device()


def follow(name: str, source: str, settings: CameraSettings, stopping: Event) -> Iterator[Frame]:
    """Opens the source again whenever it fails or ends. So a URL that serves one picture is polled."""
    retry, complaint = FIRST_RETRY, None
    while not stopping.is_set():
        try:
            for frame in _once(source, settings, stopping):
                if complaint:
                    log.info("camera %s is connected again", name)
                retry, complaint = FIRST_RETRY, None
                yield frame
        except (av.FFmpegError, ValueError, OSError, Untrusted) as error:
            cause = _cause(error, source, settings)
            if cause != complaint:
                log.warning("camera %s cannot be read (%s); trying again until it can", name, cause)
            complaint = cause
        stopping.wait(retry if complaint else max(FIRST_RETRY, 1 / settings.fps))
        retry = min(2 * retry, LAST_RETRY)


def stamped(frames: Iterable[Frame], start: float) -> Iterator[Frame]:
    return (Frame(round(start * 1000) + milliseconds, data) for milliseconds, data in frames)


def paced(frames: Iterable[Frame], stopping: Event) -> Iterator[Frame]:
    """Gives the frames as far apart as they were taken."""
    ahead = None
    for frame in frames:
        ahead = frame.milliseconds / 1000 - time.monotonic() if ahead is None else ahead
        if stopping.wait(frame.milliseconds / 1000 - ahead - time.monotonic()):
            return
        yield frame


def _cause(error: Exception, source: str, settings: CameraSettings) -> str:
    """Never the error's own text, which may hold the URL."""
    if isinstance(error, Untrusted):
        return str(error)
    if isinstance(error, av.HTTPUnauthorizedError):
        return LOGIN_REFUSED
    untrusted = getattr(error, "errno", None) == errno.EIO and why_untrusted(source, settings)
    return untrusted or getattr(error, "strerror", None) or "it gives no video"


def _once(source: str, settings: CameraSettings, stopping: Event) -> Iterator[Frame]:
    if is_live(source):
        return _stream(source, settings, stopping)
    footage = Footage(Path(source), settings.fps, settings.max_size)
    slots = groupby(footage, lambda frame: int((frame.milliseconds + 1) * settings.fps / 1000))
    return paced(stamped((next(slot) for _, slot in slots), time.time()), stopping)


def _stream(source: str, settings: CameraSettings, stopping: Event) -> Iterator[Frame]:
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}
    device = None if "://" in source else "v4l2"
    with (
        tls_options(source, settings) as tls,
        av.open(
            source, format=device, container_options=options | tls, timeout=TIMEOUT, metadata_errors="replace"
        ) as container,
    ):
        if not container.streams.video:
            raise BadInput("no video")
        video = container.streams.video[0]
        video.thread_count = 1 if video.width <= 1920 else 0  # more cost half as much again, in all
        to_jpeg = SparingEncoder(settings.max_size)
        for _, slot in groupby(_timed(container, stopping), lambda timed: int(timed[0] * settings.fps)):
            moment, frame = next(slot)
            yield Frame(round(moment * 1000), to_jpeg(moment, frame))


def _timed(container: av.container.InputContainer, stopping: Event) -> Iterator[tuple[float, av.VideoFrame]]:
    """Keeps the stream's own spacing where it has one: the network's jitter would read as odd motion."""
    origin, is_timed, is_file = 0.0, container.format.name not in UNTIMED, bool(container.duration)
    for frame in decoded(container):
        moment = time.time()
        if frame.pts is not None and is_timed:
            if abs(origin + frame.time - moment) > MAX_DRIFT:
                origin = moment - frame.time
            moment = origin + frame.time
        if stopping.wait(moment - time.time()) if is_file else stopping.is_set():  # a served file has no pace
            return
        yield moment, frame
