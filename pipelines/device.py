"""Where tensors are computed, and at what precision."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pipelines.errors import BadInput

Item = TypeVar("Item")
PCI_DEVICES, NVIDIA_NODE = Path("/sys/bus/pci/devices"), Path("/dev/nvidia-uvm")


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is a card that torch supports. Otherwise `cpu`, `cuda` or `cuda:N`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and not _is_too_old() else "cpu"
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if (name + ":0" if name == "cuda" else name) not in present:
        raise BadInput(f"there is no device {name!r} here: choose from auto, {', '.join(present)}")
    return torch.device(name)


def describe_device(device: torch.device, asked_for: str) -> str:
    """For the operator, with the reason if an NVIDIA card is present and not used."""
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    if not any(map(_is_nvidia_card, PCI_DEVICES.glob("*"))):
        return "cpu"
    if asked_for != "auto":
        reason = f"the device is set to {asked_for}"
    elif torch.version.cuda is None:
        reason = "this torch was built without CUDA"
    elif torch.cuda.is_available():
        reason = f"{torch.cuda.get_device_name()} is older than this torch supports"
    elif not NVIDIA_NODE.exists():
        reason = f"{NVIDIA_NODE} is missing: load the nvidia_uvm module, or give the container the GPU"
    else:
        reason = (
            f"CUDA {torch.version.cuda} does not start: check the driver's version, and CUDA_VISIBLE_DEVICES"
        )
    return f"cpu (the NVIDIA GPU is not used: {reason})"


def _is_nvidia_card(pci_device: Path) -> bool:
    try:
        vendor, kind = ((pci_device / name).read_text() for name in ("vendor", "class"))
    except OSError:
        return False
    return vendor.startswith("0x10de") and kind.startswith("0x03")


def _is_too_old() -> bool:
    """Such a card counts as available, and then has no kernel to run."""
    built_for = [
        int(found[1]) for arch in torch.cuda.get_arch_list() if (found := re.match(r"sm_(\d+)", arch))
    ]
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor < min(built_for, default=0)


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    has_it = torch.cpu.get_capabilities().get("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if has_it else torch.float32


class Batches:
    """Runs tensor work in parts that suit the device: its cache on a CPU, its memory on a GPU."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.size = 512 if device.type == "cuda" else 8
        # Once it has freed a block this large, glibc keeps smaller ones instead of handing them back.
        # Otherwise each part's temporaries fault their pages in anew, which can double the time.
        np.empty(16 << 20, np.uint8)

    def load(self, arrays: Iterable[Any], *groups: int) -> Tensor:
        """Contiguous NumPy arrays of one shape, stacked on the device, and grouped by `groups` if given."""
        first, *_ = rows = list(arrays)
        # One join, where NumPy would give up and wait for the GIL once for each array.
        joined = np.frombuffer(bytearray().join(rows), first.dtype).reshape(-1, *groups, *first.shape)
        return torch.from_numpy(joined).to(self.device)

    def map(
        self, work: Callable[[Sequence[Item]], Tensor], items: Sequence[Item]
    ) -> Iterator[tuple[Item, NDArray[Any]]]:
        """Each item with its row of the result. Running out of memory halves the parts from then on."""
        while part := items[: self.size]:
            try:
                rows = work(part).contiguous().cpu().numpy()
            except torch.OutOfMemoryError:
                if len(part) == 1:
                    raise
                self.size = len(part) // 2
            else:
                items = items[len(part) :]
                for item, row in zip(part, rows, strict=True):
                    yield item, row.copy()  # a view would keep its whole part alive
