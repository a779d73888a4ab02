"""Public footage and the scoring loop, for the frame detector's benchmarks and tests."""

import csv
import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.stats import mannwhitneyu

from monitor.sources.video.footage import Footage
from pipelines.trigger import Level, Trigger
from pipelines.video.detector import Detector
from pipelines.video.model import PERSISTENCE
from pipelines.video.observation import Observation
from pipelines.video.picture import Picture, decode
from pipelines.video.sample import Sample
from pipelines.video.stream import Stream

ROOT = Path(__file__).resolve().parent.parent
VIDEO = Path(os.environ.get("ODDWATCH_DATA", ROOT.parent / "shared" / "data")) / "video"
PEERS = ROOT / ".venv-peers" / "bin" / "python"


def frames(path: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield frame


def as_sent(path: Path) -> list[Picture]:
    """By way of JPEG, as the commands and the daemon see a file."""
    return [decode(frame.data) for frame in Footage(path, 5, 640)]


def ped2(part: str) -> list[Path]:
    return sorted((VIDEO / "ped2" / part).glob("*.mp4"))


def ped2_labels() -> list[np.ndarray]:
    """For each test clip, which frames are abnormal."""
    with (VIDEO / "ped2" / "labels.csv").open(newline="") as file:
        clips = [(np.arange(int(row["frames"])), row) for row in csv.DictReader(file)]
    return [(int(row["first"]) <= index) & (index <= int(row["last"])) for index, row in clips]


def jpeg(frame: np.ndarray, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def observe(detector: Detector, stream: Stream, clip: Iterable, fps: float, batch=32) -> list[Observation]:
    """`clip` holds pictures or arrays."""
    pictures = (x if isinstance(x, Picture) else Picture.from_array(x) for x in clip)
    work = ((stream, index / fps, picture) for index, picture in enumerate(pictures))
    seen = []
    while part := list(islice(work, batch)):
        seen += detector.score(part)
    return seen


def sampled(*clips: Iterable[Observation], **options) -> Sample:
    sample = Sample(**options)
    for clip in clips:
        for observation in clip:
            sample.add(observation)
    return sample


def firing(seen: Iterable[Observation], level: Level) -> np.ndarray:
    trigger = Trigger()
    return np.array([trigger.update(x.time, x.score, level, PERSISTENCE) for x in seen])


def incidents(seen: Iterable[Observation], level: Level) -> int:
    return int((np.diff(firing(seen, level), prepend=False) & firing(seen, level)).sum())


def area_under_curve(scores, odd) -> float:
    scores, odd = np.array(list(scores)), np.array(odd)
    return mannwhitneyu(scores[odd], scores[~odd]).statistic / odd.sum() / (~odd).sum()


def ask_anomalib(task: str, normal: list[bytes], test: list[bytes]) -> dict:
    """Runs benchmarks/peers/anomalib_models.py, or gives nothing where the peers are not installed."""
    if not PEERS.exists():
        print("anomalib is left out: `make bench` installs it.\n")
        return {}
    with TemporaryDirectory() as folder:
        for part, jpegs in {"normal": normal, "test": test}.items():
            Path(folder, part).mkdir()
            for index, data in enumerate(jpegs):
                Path(folder, part, f"{index:05}.jpg").write_bytes(data)
        command = [PEERS, ROOT / "benchmarks" / "peers" / "anomalib_models.py", task, folder]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
