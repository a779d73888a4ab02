"""From JPEG bytes to score on one core, beside anomalib. Rates are per second of processor time.

python -m benchmarks.video_speed [alone] [anomalib] [others]
"""

import math
import sys
import time

import torch

from benchmarks.video_data import VIDEO, ask_anomalib, frames, jpeg, observe, ped2, sampled
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.processors.cameras.job import limit_threads
from pipelines.video.detector import Detector
from pipelines.video.model import CameraModel
from pipelines.video.picture import decode
from pipelines.video.stream import Stream
from pipelines.video.training import train


def rate(
    detector: Detector, model: CameraModel, clips: list[list[bytes]], fps=10, batch=32, look_rate=math.inf
) -> float:
    """Each clip is a new camera, and is timed from its second frame. `look_rate` is in patches a second."""
    seconds = 0.0
    for first, *rest in clips:
        stream = Stream(model=model)
        detector.score([(stream, -1 / fps, decode(first))])
        stream.look_rate, start = look_rate, time.process_time()
        observe(detector, stream, map(decode, rest), fps, batch)
        seconds += time.process_time() - start
    return sum(len(clip) - 1 for clip in clips) / seconds


def simulated(size: tuple[int, int], length: int, **options) -> list[bytes]:
    camera = SimulatedCamera("lobby", size=size, **options)
    return [camera.jpeg(index / 10) for index in range(length)]


def trained(detector: Detector, clips: list[list[bytes]], fps=10) -> CameraModel:
    return train(sampled(*(observe(detector, Stream(), map(decode, clip), fps) for clip in clips)))


def show_ratios(ours: dict[str, float], peers: dict) -> None:
    best = {way: max(rates[way] for rates in peers.values()) for way in ("PyTorch", "OpenVINO") if peers}
    print("| 360x240 | Frames a second |" + "".join(f" Against {way} |" for way in best))
    print("|---" * (2 + len(best)) + "|")
    for name, value in ours.items():
        print(f"| oddwatch, {name} | {value:.0f} |" + "".join(f" {value / x:.1f}x |" for x in best.values()))
    for name, rates in peers.items():
        for way, value in rates.items():
            print(f"| anomalib {name}, {way} | {value:.1f} | | |")


def show_others(detector: Detector, model: CameraModel, busy: list[list[bytes]]) -> None:
    print("\n| Work | Frames a second |\n|---|---|")
    print(f"| Ped2, one frame at a time | {rate(detector, model, busy[::3], batch=1):.0f} |")
    print(
        f"| Ped2, deep looks held to 20 patches a second | {rate(detector, model, busy, look_rate=20):.0f} |"
    )
    normal, test = (real("avenue", part) for part in ("normal", "test"))
    crowd = rate(detector, trained(detector, normal, 5), test, 5)
    print(f"| Avenue, a crowd at 5 frames a second | {crowd:.0f} |")
    lobby = trained(detector, [simulated((640, 360), 200, traffic=1.0)])
    for name, size in {"720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}.items():
        jpegs = simulated(size, 100, traffic=1.0)
        print(
            f"| Simulated lobby, {name}, {len(jpegs[0]) // 1000} KB | {rate(detector, lobby, [jpegs]):.0f} |"
        )


def real(scene: str, part: str) -> list[list[bytes]]:
    return [list(map(jpeg, frames(path))) for path in sorted((VIDEO / "scenes" / scene / part).iterdir())]


def main(parts: list[str]) -> None:
    limit_threads()
    torch.set_num_threads(1)
    detector = Detector("cpu")
    normal, busy = ([list(map(jpeg, frames(path))) for path in ped2(part)] for part in ("normal", "test"))
    model = trained(detector, normal)
    still, people = (simulated((360, 240), 240, traffic=traffic, noise=4) for traffic in (0.0, 1.0))
    visited = [frame for start in range(0, 240, 60) for frame in still + people[start : start + 60]]
    ours = {
        "busy (Ped2)": rate(detector, model, busy),
        "noisy room, people in it a fifth of the time": rate(
            detector, trained(detector, [visited]), [visited]
        ),
    }
    samples = (
        [data for clip in normal for data in clip[::200]],
        [data for clip in busy for data in clip[::10]],
    )
    show_ratios(ours, ask_anomalib("speed", *samples) if "anomalib" in parts else {})
    if "others" in parts:
        show_others(detector, model, busy)


if __name__ == "__main__":
    main(sys.argv[1:] or ["anomalib", "others"])
