"""The whole daemon on eight RTSP sub-streams, beside ffmpeg only decoding and scaling them. In CPU time.

python -m benchmarks.rtsp_speed [still] [busy]

It needs ffmpeg and mediamtx. The footage is simulated: 640x360 H.264 at 25 frames and 512 kbit a second.
"""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from signal import SIGHUP
from tempfile import TemporaryDirectory

import av
import httpx
import psutil

from deploy.kafka.local import free_port
from monitor.demo.simulated_cameras import Event, SimulatedCamera, Staged
from tests.harness import Site, eventually

CAMERAS, FPS, SECONDS = 8, 25, 60
SCENES = {
    "still": {"events": [Staged(Event.VISITOR, 10, 16)], "traffic": 0.0},  # in view for a tenth of the time
    "busy": {"traffic": 1.0},
}
SERVER = """{rtmp: false, hls: false, webrtc: false, srt: false, rtspTransports: [tcp],
rtspAddress: "127.0.0.1:%d", paths: {all_others: }}"""
FFMPEG = "ffmpeg", "-nostdin", "-v", "fatal"


def film(path: Path, scene: str) -> None:
    camera = SimulatedCamera("yard", size=(640, 360), **SCENES[scene])
    with av.open(path, "w") as file:
        options = {
            "preset": "veryfast",
            "bf": "0",
            "g": "50",
            "b": "512k",
            "maxrate": "512k",
            "bufsize": "1M",
        }
        stream = file.add_stream("libx264", FPS, options)
        stream.width, stream.height = 640, 360
        for index in range(SECONDS * FPS):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(camera.frame(index / FPS), "bgr24")))
        file.mux(stream.encode())


@contextmanager
def running(*commands, **options):
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(each, **options)) for each in commands]
        for process in processes:
            stack.callback(process.kill)
        yield processes


@contextmanager
def served(clip: Path):
    """The cameras' URLs. They are out of step with each other."""
    port = free_port()
    (clip.parent / "mediamtx.yml").write_text(SERVER % port)
    urls = [f"rtsp://127.0.0.1:{port}/{number}" for number in range(CAMERAS)]
    with running(["mediamtx"], cwd=clip.parent, stdout=subprocess.DEVNULL), ExitStack() as stack:
        for url in urls:
            time.sleep(1.13)
            looped = "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"
            stack.enter_context(running([*FFMPEG, *looped, "-rtsp_transport", "tcp", "-f", "rtsp", url]))
        time.sleep(2)
        yield urls


def cost(processes) -> float:
    """Milliseconds of CPU time for each second of each camera, over one whole loop of the footage."""

    def used() -> float:
        return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes)

    before = used()
    time.sleep(SECONDS)
    return 1000 * (used() - before) / SECONDS / CAMERAS


def ffmpeg_cost(urls: list[str]) -> float:
    scaled = "-vf", "fps=5,scale=640:360", "-pix_fmt", "bgr24", "-f", "null", "-"
    with running(
        *([*FFMPEG, "-threads", "1", "-rtsp_transport", "tcp", "-i", u, *scaled] for u in urls)
    ) as each:
        time.sleep(6)
        return cost(each)


def daemon_cost(folder: Path, urls: list[str]) -> tuple[float, float]:
    """With default settings, once every camera is learned. Also the least share of deep looks taken."""
    video = {"cameras": {f"camera-{number}": {"url": url} for number, url in enumerate(urls)}}
    with Site(folder, video=video | {"learn_for": f"{SECONDS}s"}) as site:
        daemon = site.start()

        def cameras() -> list[dict]:
            return httpx.get(f"{daemon.url}/api/console/cameras").json()["rows"]

        eventually(lambda: sum(each["state"] == "watching" for each in cameras()) == CAMERAS, 600, step=2)
        site.write(video=video)  # or it would be trained again at once
        daemon.popen.send_signal(SIGHUP)
        time.sleep(5)
        milliseconds = cost([daemon.popen])
        assert not daemon.worker("video")["shed"]
        return milliseconds, min(each["deep_looks"] for each in cameras())


def main(scenes: list[str]) -> None:
    print(
        "| Scene | Daemon, ms a second | ffmpeg | Ratio | Cameras a core | Deep looks |\n" + "|---" * 6 + "|"
    )
    for scene in scenes:
        with TemporaryDirectory() as name:
            film(clip := Path(name, "clip.mp4"), scene)
            with served(clip) as urls:
                peer, (own, looks) = ffmpeg_cost(urls), daemon_cost(Path(name, "site"), urls)
        print(
            f"| {scene} | {own:.1f} | {peer:.1f} | {own / peer:.2f}x | {1000 / own:.0f} | {looks:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(SCENES))
