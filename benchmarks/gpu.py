"""The whole daemon on simulated 720p cameras, a fifth of them busy, against scoring one frame at a time.

python -m benchmarks.gpu [--weights FOLDER] [--cameras 200] [--seconds 30] [--device cuda]

It needs no data, no broker and, with a folder from `oddwatch weights`, no network.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from benchmarks.video_data import observe, sampled
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.model.topics import Message, Topic
from pipelines.device import describe_device
from pipelines.video.detector import Detector
from pipelines.video.picture import decode
from pipelines.video.stream import Stream
from pipelines.video.training import train
from tests.harness import Site, eventually

FPS, LOOP, WARM_UP = 5, 200, 3  # the second is in frames, and the third in seconds of footage


def footage(traffic: float) -> list[bytes]:
    camera = SimulatedCamera("lobby", size=(1280, 720), traffic=traffic)
    return [camera.jpeg(index / FPS) for index in range(LOOP)]


def rate(folder: Path, video: dict, clips: list[list[bytes]], seconds: int) -> float:
    """Frames a second, with a camera for each clip. They are replays, so every deep look is taken."""
    start, first, last = time.time(), len(clips) * FPS * WARM_UP, len(clips) * FPS * (WARM_UP + seconds)
    frames = (
        Message(Topic.FRAMES, b"%d" % camera, clip[(step + 7 * camera) % LOOP], start + step / FPS, True)
        for step in range(last // len(clips))
        for camera, clip in enumerate(clips)
    )
    with Site(folder, pipelines=["video"], video=video | {"max_cameras": len(clips)}) as site:
        daemon, seen = site.start(), {}

        def is_done() -> bool:
            seen.setdefault(scored := daemon.worker("video")["scored"], time.monotonic())
            return scored >= last

        Thread(target=site.publish, args=[frames], daemon=True).start()
        eventually(is_done, 3600, step=0.05)
    counts = sorted(count for count in seen if first <= count < last)  # the last report may come late
    return (counts[-1] - counts[0]) / (seen[counts[-1]] - seen[counts[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--cameras", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    detector, busy, still = Detector(options.device, options.weights), footage(1.0), footage(0.0)
    clips = [still if camera % 5 else busy for camera in range(options.cameras)]
    with TemporaryDirectory() as name:
        model = Path(name, "model")
        model.write_bytes(train(sampled(observe(detector, Stream(), map(decode, busy), FPS))).to_bytes())
        video = {"model": str(model), "device": options.device}
        video |= {"weights": str(options.weights.resolve())} if options.weights else {}
        rates = {
            size: rate(Path(name, str(size)), video | {"batch": {"frames": size}}, clips, options.seconds)
            for size in (1, 32, 512)
        }
    print(f"{describe_device(detector.device, options.device)}, {options.cameras} cameras\n")
    print("| Frames in a batch | Frames a second | Cameras at 5 a second | Ratio |\n|---|---|---|---|")
    for size, value in rates.items():
        print(f"| {size} | {value:,.0f} | {value / FPS:,.0f} | {value / rates[1]:.1f}x |")


if __name__ == "__main__":
    main()
