"""Times each kind of work on a small input, and on one ten times as large. Only the reports are real.

python -m benchmarks.scaling [cameras] [training] [naming] [clips] [reports] [console]
"""

import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import torch

from benchmarks.smart_reports import reports as real_reports
from benchmarks.video_data import VIDEO, observe, sampled
from monitor.bus.embedded import EmbeddedBus
from monitor.clips import encoding
from monitor.clips.buffer import Frame
from monitor.config.root import Config
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.model.clips import Clip
from monitor.processors.cameras.job import limit_threads
from pipelines.video.detector import Detector
from pipelines.video.object_detector import ObjectDetector
from pipelines.video.picture import decode
from pipelines.video.stream import Stream
from pipelines.video.training import train
from tests.harness import Site, eventually, oddwatch
from tests.subscribing import incident, publish

FPS = 5


def timed(action, *arguments) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def footage(seconds: int, traffic: float = 0.3) -> list[bytes]:
    camera = SimulatedCamera(size=(640, 360), traffic=traffic)
    return [camera.jpeg(index / FPS) for index in range(seconds * FPS)]


def cameras(folder: Path):
    """Each one's first survey is left out."""
    detector, jpegs = Detector("cpu"), footage(60)
    model = train(sampled(observe(detector, Stream(), map(decode, jpegs), FPS)))
    for count in (1, 20, 200):
        streams, steps = [Stream(model=model) for _ in range(count)], max(15, 300 // count)
        work = (
            (stream, step / FPS, decode(jpegs[(step + 15 * number) % len(jpegs)]))
            for step in range(5 + steps)
            for number, stream in enumerate(streams)
        )
        detector.score(islice(work, 5 * count))
        seconds = sum(timed(detector.score, islice(work, 32)) for _ in range(0, steps * count, 32))
        yield f"A frame, among {count} cameras", seconds / steps / count


def training(folder: Path):
    for seconds in (30, 300):
        (clip := folder / str(seconds)).mkdir()
        for index, jpeg in enumerate(footage(seconds)):
            (clip / f"{index}.jpg").write_bytes(jpeg)
        command = "train", "video", "--fps", FPS, "--out", folder / "model", clip
        yield f"`train video`, {seconds} s of footage", timed(oddwatch, *command)


def naming(folder: Path):
    name = ObjectDetector(Config().video.object_model, None, torch.device("cpu"))
    for width, height in ((640, 360), (1920, 1080)):
        frame = SimulatedCamera(size=(width, height)).frame(5)
        yield f"Naming a frame of {width}x{height}", median(timed(name, frame) for _ in range(3))


def clips(folder: Path):
    for seconds in (12, 120):
        frames = [Frame(index / FPS, jpeg, (), True, {}) for index, jpeg in enumerate(footage(seconds))]
        yield f"Encoding a clip of {seconds} s", timed(encoding.video, frames, (), 2**22)


def reports(folder: Path):
    for count in (300, 3000):
        (some := folder / str(count)).mkdir()
        for number, (_, text) in enumerate(
            islice(real_reports(VIDEO.parent / "disks/reports.tar.xz"), count)
        ):
            (some / f"{number}.txt").write_bytes(text)
        yield f"`score disks`, {count:,} text reports", timed(oddwatch, "score", "disks", *some.iterdir())


def console(folder: Path):
    video = encoding.video(
        [Frame(n / FPS, jpeg, (), True, {}) for n, jpeg in enumerate(footage(20))], (), 2**22
    )
    for count in (2000, 20_000):
        with Site(folder / str(count), pipelines=["disks"]) as site:
            events = [
                each for n in range(count) for each in incident(f"camera-{n % 50}", thumbnail="A" * 8000)
            ]
            with closing(EmbeddedBus(site.config)) as bus:
                publish(bus, *events)
                bus.publish(
                    [Clip(events[-1].data.incident, 0, video, b"").message(events[-1].subject, time.time())]
                )
            with httpx.Client(base_url=f"{site.start().url}/api/console", timeout=60) as http:
                loading = timed(eventually, lambda: not http.get("incidents").json()["loading"], 90, 0.02)
                yield f"The console's first look at {count:,} incidents", loading
                yield "A search in them", median(timed(http.get, "incidents?q=camera-7") for _ in range(5))
            yield (
                "`export` of one",
                timed(site.run, "export", events[-1].data.incident, "--out", folder / "out"),
            )


def main() -> None:
    limit_threads()
    parts = {part.__name__: part for part in (cameras, training, naming, clips, reports, console)}
    print("| Work | Time |\n|---|---|")
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            for work, seconds in parts[name](Path(folder)):
                shown = f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
                print(f"| {work} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
