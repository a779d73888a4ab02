"""Folders of pictures as people have them, read into upright RGB."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pipelines.errors import BadInput

Source = Path | str | Image.Image

SUFFIXES = {
    ".avif",
    ".bmp",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
MAX_PIXELS = 80_000_000
_CLUTTER = (".", "__MACOSX", "@eaDir")  # hidden files, and the thumbnails of macOS archives and Synology


def find(folder: Path | str, passed_over: Callable[[Path], object] = lambda path: None) -> list[Path]:
    """The pictures in and below a folder, by name."""
    pictures = []
    for path in _files(Path(folder), frozenset()):
        if path.suffix.lower() in SUFFIXES:
            pictures.append(path)
        else:
            passed_over(path)
    if not pictures:
        raise BadInput(f"{folder} holds no pictures ({' '.join(sorted(SUFFIXES))})")
    return pictures


def find_classes(
    folder: Path | str, passed_over: Callable[[Path], object] = lambda path: None
) -> dict[str, list[Path]]:
    """The pictures of each sub-folder."""
    classes = {}
    for path in _entries(Path(folder)):
        if path.is_dir():
            classes[path.name] = find(path, passed_over)
        else:
            passed_over(path)
    return classes


def read(source: Source, least: int) -> Image.Image:
    """A large JPEG is decoded at a smaller scale, while both sides keep `least` pixels."""
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source.copy())
        with Image.open(source, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
            image.draft(None, (least, least))
            return _upright_rgb(image)
    except Exception as error:  # Pillow's decoders raise all kinds
        raise BadInput(f"{source} cannot be read as a picture: {error}") from None


def _upright_rgb(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these at 255
        full_scale, levels = 1 if image.mode == "F" else 65535, np.asarray(image)
        if not 0 <= levels.min() <= levels.max() <= full_scale:
            raise ValueError(f"its grey levels are not within 0 to {full_scale}")
        levels = np.multiply(levels, 255 / full_scale, dtype=np.float32)
        image = Image.fromarray(np.rint(levels, out=levels).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    page, image = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    page.paste(image, mask=image)
    return page


def _entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    return sorted(path for path in folder.iterdir() if not path.name.startswith(_CLUTTER))


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    for path in _entries(folder):
        yield from _files(path, above | {real}) if path.is_dir() else [path]
