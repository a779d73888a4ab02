"""What is trained, and how. Needs no torch."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

# The paper's networks: input channels, input side, and the convolutions' widths between poolings.
PAPER_NETWORKS = {
    "mnist": (1, 28, ((32,), (64,), (128,))),
    "cifar": (3, 32, ((32, 32), (64, 64), (128, 128, 128), (256, 256, 256))),
}
FLAG_SHARE, SIZE = 0.05, 154


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    backbone: str = "vit_small_patch14_dinov2.lvd142m"
    """A timm model, which stays frozen; or `mnist` or `cifar`, the paper's networks, trained from scratch."""
    size: int = Field(SIZE, ge=28, le=1024)
    """The side of the square in which a timm model sees a picture."""
    variant: Literal["weighted_sum", "shared", "separate", "penalty"] = "penalty"
    """A plain classifier; or a forest with shared layers, separate ones, or those and the penalty."""
    trees: int = Field(10, ge=1, le=100)
    leaves: int | None = Field(None, ge=2, le=4096)
    """Of each tree: a power of two. By default enough for the classes, and at least 16."""
    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field((256,), max_length=8)
    """The widths of the fully connected layers."""
    penalty: float = Field(0.1, ge=0)
    """The weight of the routes' entropy, which is scaled to run from 0 to 1."""
    noise: float = Field(2.5, ge=0)
    """The forest also learns to route features evenly under this much noise. The paper has none."""
    optimizer: Literal["adam", "sgd"] = "adam"
    """AdamW, or gradient descent with a momentum of 0.9."""
    rates: tuple[Annotated[float, Field(gt=0)], ...] = Field((0.002, 0.002, 0.0002), min_length=1)
    """Learning rates, each for an equal part of the training."""
    epochs: int = Field(9, ge=1)
    batch: int = Field(128, ge=2, le=4096)
    weight_decay: float = Field(0.05, ge=0)
    flag_share: float = Field(FLAG_SHARE, gt=0, lt=1)
    """The share of unseen normal pictures to flag. The cut is set on pictures held out of training."""
    k: int | None = Field(None, ge=1)
    """The paper's cut, in place of `flag_share`: the k-th least confident picture of the training set."""
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def frozen(self) -> bool:
        return self.backbone not in PAPER_NETWORKS

    @field_validator("backbone")
    @classmethod
    def _as_timm_spells_it(cls, backbone: str) -> str:
        return backbone.removeprefix("timm/")

    @field_validator("leaves")
    @classmethod
    def _power_of_two(cls, leaves: int | None) -> int | None:
        if leaves and leaves.bit_count() != 1:
            raise ValueError("write a power of two, such as 16 or 512")
        return leaves

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.k is not None and self.flag_share != FLAG_SHARE:
            raise ValueError("set `k` or `flag_share`, not both")
        if not self.frozen and self.size != SIZE:
            raise ValueError(f"the {self.backbone} network has its own size: leave out `size`")
        return self
