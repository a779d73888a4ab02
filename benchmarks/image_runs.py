"""Trains the rows of the image tables and scores the test sets."""

from dataclasses import dataclass

import numpy as np
import torch
import yaml
from tqdm import tqdm

from benchmarks.image_sets import ROOT, by_class, labelled
from pipelines.images.model import encode
from pipelines.images.recipe import Recipe
from pipelines.images.training import Training

SHORT = {"optimizer": "adam", "rates": (0.001, 0.001, 0.001, 0.0001, 0.00001), "epochs": 6}


def replace(recipe: Recipe, **changes) -> Recipe:
    return Recipe(**dict(recipe) | changes)


@dataclass(frozen=True)
class Table:
    normal: str
    outliers: tuple[str, ...]
    config: str | None = None  # the defaults, if none
    recipes: tuple[Recipe, ...] = ()  # in place of the paper's variants

    def rows(self, full: bool) -> dict[str, Recipe]:
        if self.recipes:
            return {f"{recipe.backbone}, {recipe.size}": recipe for recipe in self.recipes}
        recipe = Recipe(noise=0)
        if self.config:
            settings = yaml.safe_load((ROOT / "configs" / self.config).read_text())["images"]
            recipe = Recipe(**(settings if full else settings | SHORT))
        slower = 10 if full and self.normal == "mnist" else 1  # as in the paper
        rates = tuple(rate / slower for rate in recipe.rates)
        rows = {
            "Weighted sum": replace(recipe, variant="weighted_sum", rates=rates),
            "Shared layers": replace(recipe, variant="shared"),
            "Separate layers": replace(recipe, variant="separate"),
            "With penalty": recipe,
        }
        if self.normal == "mnist" and not full:
            rows["With penalty, 10 epochs"] = replace(recipe, epochs=10)
        return rows | {"With penalty and noise": replace(recipe, noise=1) if self.config else Recipe()}


TABLES = {
    "mnist": Table("mnist", ("cifar10_test", "cifar100_test", "svhn_sample"), "paper-mnist.yaml"),
    "cifar10": Table("cifar10", ("cifar100_test", "svhn_sample", "mnist_test"), "paper-cifar10.yaml"),
    "pretrained": Table("cifar10", ("cifar100_test", "svhn_sample", "mnist_test")),
    "backbones": Table(
        "cifar10",
        ("cifar100_test", "svhn_sample", "mnist_test"),
        recipes=(
            *(Recipe(size=size) for size in (126, 182, 224)),
            Recipe(backbone="vit_base_patch14_dinov2.lvd142m", size=168),
        ),
    ),
}


class Runner:
    """Reads the pictures once for all of a table's rows."""

    def __init__(self, table: Table, device: torch.device) -> None:
        self.table, self.device = table, device
        self.read, self.tests = {}, {}

    def run(self, recipe: Recipe) -> dict[str, np.ndarray]:
        training = Training(by_class(f"{self.table.normal}_train"), recipe, self.device)
        if self.read and not self.table.recipes:
            training.restore(training.state() | self.read)
        for _ in tqdm(training.run(), "training", leave=False):
            pass
        model, self.training = training.model(), training
        if not self.read or self.table.recipes:
            self.read = {key: training.state()[key] for key in ("encoded", "readable")}
            sets = {"normal": f"{self.table.normal}_test"} | {name: name for name in self.table.outliers}
            for key, name in sets.items():
                chunks = encode(model.network, labelled(name)[0])
                self.tests[key] = torch.cat([encoded for _, encoded in tqdm(chunks, name, leave=False)])
        judged = {key: model.network.judge(encoded) for key, encoded in self.tests.items()}
        predicted = np.array(model.classes)[judged["normal"][1].numpy()]
        return {key: scores.numpy() for key, (scores, _) in judged.items()} | {
            "correct": predicted == labelled(f"{self.table.normal}_test")[1],
            "cuts": model.normal_scores.numpy(),
            "rank": np.array(model.rank),
        }

    def features(self) -> dict[str, np.ndarray]:
        """What the last row's head learned from and was tested on, for other detectors."""
        learned, labels, _ = self.training.split()
        sets = self.tests | {"learned": learned}
        return {key: each.half().cpu().numpy() for key, each in sets.items()} | {
            "labels": labels.cpu().numpy()
        }
