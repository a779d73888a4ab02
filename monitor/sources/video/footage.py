"""Recorded footage as the frames that travel on the bus. `send`, `score` and `train` all read it here."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from pipelines.errors import BadInput

END = b"end of footage"  # the value of the record that follows a replay's last frame
QUALITY = 90
LARGEST_AS_IS = 2**20  # fits the smallest message limit
SENT_AS_IS = {".jpg", ".jpeg", ".png"}
PICTURES = SENT_AS_IS | {".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp"}


class Frame(NamedTuple):
    milliseconds: int
    data: bytes  # a JPEG or a PNG


class Footage:
    """A video file, or a folder of pictures at `fps`. Its frames count time from zero."""

    def __init__(self, path: Path, fps: float, max_size: int) -> None:
        self.name = clip_name(path)
        self._path, self._fps, self._to_jpeg = path, fps, JpegEncoder(max_size)
        self._files = _pictures_in(path) if path.is_dir() else []
        self.length = len(self._files) or self._stated_length()

    def __iter__(self) -> Iterator[Frame]:
        return self._from_folder() if self._files else self._from_file()

    def _from_folder(self) -> Iterator[Frame]:
        for index, file in enumerate(self._files):
            data = file.read_bytes()
            if data and (file.suffix.lower() not in SENT_AS_IS or len(data) > LARGEST_AS_IS):
                pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
                if pixels is not None:  # a broken one goes on as it is, to be refused with the reason
                    data = self._to_jpeg(av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "bgr24"))
            yield Frame(round(index * 1000 / self._fps), data)

    def _from_file(self) -> Iterator[Frame]:
        start, last = 0.0, math.inf
        with self._open() as container:
            rate = float(container.streams.video[0].guessed_rate or self._fps)
            try:
                for index, frame in enumerate(decoded(container)):
                    time = index / rate if frame.pts is None else frame.time
                    if time < last:  # the first frame, or the first of a recording that was joined on
                        start = time if index == 0 else start + time - last - 1 / rate
                    last = time
                    yield Frame(round((time - start) * 1000), self._to_jpeg(frame))
            except av.FFmpegError as error:
                raise BadInput(f"{self._path}: the video is damaged ({error.strerror})") from None
        if last == math.inf:
            raise BadInput(f"{self._path}: the video has no frame that can be read")

    def _stated_length(self) -> int | None:
        with self._open() as container:
            return container.streams.video[0].frames or None

    def _open(self) -> InputContainer:
        try:
            container = av.open(self._path.absolute(), metadata_errors="replace")
        except av.FFmpegError as error:
            raise BadInput(f"{self._path}: cannot be read as a video ({error.strerror})") from None
        if not container.streams.video:
            container.close()
            raise BadInput(f"{self._path}: there is no video in this file")
        return container


def clip_name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def decoded(container: InputContainer) -> Iterator[av.VideoFrame]:
    for packet in container.demux(container.streams.video[0]):
        with suppress(av.InvalidDataError):  # one broken packet does not end a stream
            yield from packet.decode()


class JpegEncoder:
    """For one thread. It keeps FFmpeg's scaler, which takes longer to set up than to run."""

    def __init__(self, max_size: int) -> None:
        self._max_size, self._scaler = max_size, VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> bytes:
        scale = min(1, self._max_size / max(frame.width, frame.height))
        width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
        scaled = self._scaler.reformat(frame, width, height, "bgr24", interpolation="AREA", threads=1)
        pixels: NDArray[Any] = scaled.to_ndarray()
        upright = np.rot90(pixels, round(frame.rotation / 90))
        return cv2.imencode(".jpg", upright, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


def _pictures_in(folder: Path) -> list[Path]:
    visible = (file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
    files = sorted((file for file in visible if file.suffix.lower() in PICTURES), key=_natural_order)
    if not files:
        raise BadInput(f"{folder}: there are no pictures in this folder; name video files one by one")
    return files


def _natural_order(file: Path) -> list[str | int]:
    """frame2 comes before frame10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.stem.casefold())]
