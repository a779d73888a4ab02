"""Three real hours of a tunnel's mouth towards dusk, learned and watched unaided. It lists every alert.

python -m benchmarks.camera_tunnel
"""

from benchmarks.video_data import VIDEO
from monitor.processors.cameras.job import limit_threads
from monitor.sources.video.footage import Footage
from tests.monitor.processors.cameras.rig import EPOCH, Rig

INTERVAL = 3  # seconds between its frames


def main() -> None:
    limit_threads()
    rig = Rig(learn_for=300)
    for frame in Footage(VIDEO / "tunnel" / "tunnel.mp4", 1 / INTERVAL, 640):
        rig.feed([("tunnel", EPOCH + rig.now, frame.data)], replay=True)
        rig.now += INTERVAL
        rig.tick(INTERVAL)
        rig.results.clear()
    print("| Minute | Kind | Event | Box |\n|---|---|---|---|")
    for alert in rig.alerts:
        minute, data = (alert.time.timestamp() - EPOCH) / 60, alert.data
        print(f"| {minute:.1f} | {alert.type} | {data.reason or data.details} | {data.box} |")


if __name__ == "__main__":
    main()
