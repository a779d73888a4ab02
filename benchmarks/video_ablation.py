"""What each part of the frame detector is worth, as frame AUC on UCSD Ped2 and CUHK Avenue.

python -m benchmarks.video_ablation
"""

from collections import defaultdict
from itertools import chain

import cv2
import numpy as np
import torch

from benchmarks.video_data import area_under_curve, as_sent, observe, ped2, ped2_labels, sampled
from benchmarks.video_scenes import FPS, SCENES, labelled, within
from monitor.processors.cameras.job import limit_threads
from pipelines.forest import max_route
from pipelines.video.background import unpacked
from pipelines.video.cell_forests import motion_distances
from pipelines.video.deep_forest import LEAVES
from pipelines.video.detector import Detector
from pipelines.video.grid import PATCH_COLUMNS, PATCH_ROWS, PATCHES
from pipelines.video.growing import clusters
from pipelines.video.stream import AT_REST, Stream
from pipelines.video.training import train


def patch_scorers(sample, forest) -> dict:
    """Each gives a distance for every patch of a deep look. All have learned from the same patches."""
    rows = torch.tensor(unpacked(np.concatenate([kept.look.features for kept in sample.deep.looks])))
    members = torch.eye(LEAVES)[clusters(rows, LEAVES, torch.Generator().manual_seed(0))]
    centres = torch.nn.functional.normalize(members.T @ rows)
    return {
        "the forest's bounded max route": lambda x, at: forest.distances(x, at).anywhere,
        "the forest's plain max route": lambda x, _: 1 - max_route(forest.router(x)),
        "nearest neighbour": lambda x, _: 1 - (x @ rows.T).amax(1),
        f"k-means with {LEAVES} centres": lambda x, _: 1 - (x @ centres.T).amax(1),
    }


def by_looks(seen, scorer) -> list[float]:
    """The oddest four patches of the last deep look. Nothing is followed from frame to frame."""
    scores = [0.0]
    for look in (each.deep_look for each in seen):
        distances = np.zeros(PATCHES, np.float32)
        if look and len(look.patches):
            features, patches = torch.tensor(unpacked(look.features)), torch.tensor(look.patches)
            distances[look.patches] = scorer(features, patches).numpy()
        worst = cv2.blur(distances.reshape(PATCH_ROWS, PATCH_COLUMNS), (2, 2)).max()
        scores.append(worst if look else scores[-1])
    return scores[1:]


def by_motion(seen, model) -> list[float]:
    velocities = np.stack([AT_REST if each.velocity is None else each.velocity for each in seen])
    return motion_distances(model.motion, torch.tensor(velocities)).amax(1).tolist()


def figures(detector: Detector, normal, tests, fps: float, odd) -> dict[str, float]:
    sample = sampled(*(observe(detector, Stream(), as_sent(path), fps) for path in normal))
    model = train(sample)
    clips = [observe(detector, Stream(model=model), as_sent(path), fps) for path in tests]
    rows = {"All together": [[each.score for each in seen] for seen in clips]}
    rows["Motion alone"] = [by_motion(seen, model) for seen in clips]
    for name, scorer in patch_scorers(sample, model.kinds.forest).items():
        rows[f"Deep features alone: {name}"] = [by_looks(seen, scorer) for seen in clips]
    return {name: area_under_curve(list(chain(*scores)), odd) for name, scores in rows.items()}


@torch.no_grad()
def main() -> None:
    limit_threads()
    normal, tests = (sorted((SCENES / "avenue" / part).iterdir()) for part in ("normal", "test"))
    odd = [
        np.any([within(span, sum(1 for _ in as_sent(path))) for span in labelled("avenue", path.stem)], 0)
        for path in tests
    ]
    table, detector = defaultdict(list), Detector()
    for data in ((ped2("normal"), ped2("test"), 10, ped2_labels()), (normal, tests, FPS, odd)):
        for name, area in figures(detector, *data[:3], np.concatenate(data[3])).items():
            table[name].append(f"{area:.3f}")
    print("| Frame AUC | Ped2 | Avenue |\n|---|---|---|")
    for name, areas in table.items():
        print(f"| {name} | {' | '.join(areas)} |")


if __name__ == "__main__":
    main()
