import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from pipelines.errors import BadInput
from pipelines.images import pictures
from pipelines.images.backbones import Convolutions
from pipelines.images.pictures import find, find_classes, read
from tests.shapes import shape

CLEAN = shape("across", 0).crop((0, 0, 28, 20))


def turned(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    CLEAN.rotate(90, expand=True).save(path, exif=exif)


SAVED = {
    "grey.PNG": CLEAN.save,
    "colour.bmp": CLEAN.convert("RGB").save,
    "alpha.png": CLEAN.convert("RGBA").save,
    "palette.gif": CLEAN.convert("P").save,
    "deep.png": Image.fromarray(np.asarray(CLEAN).astype(np.uint16) * 257).save,
    "float.tiff": Image.fromarray(np.asarray(CLEAN).astype(np.float32) / 255).save,
    "print.tif": CLEAN.convert("CMYK").save,
    "turned.png": turned,
    "misnamed.jpg": lambda path: CLEAN.save(path, "PNG"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_picture_reads_the_same_however_it_was_saved(tmp_path, name):
    SAVED[name](tmp_path / name)
    (path,) = find(tmp_path)
    with Image.open(path) as opened:
        assert {read(each, 56).tobytes() for each in (path, str(path), opened)} == {
            CLEAN.convert("RGB").tobytes()
        }


@given(st.sampled_from(["AVIF", "JPEG", "PNG", "TIFF", "WEBP"]), st.floats(0, 0.999), st.integers(1, 255))
def test_a_damaged_picture_is_read_or_refused(tmp_path_factory, kind, where, flip):
    turned(path := tmp_path_factory.getbasetemp() / f"damaged.{kind}")
    data = bytearray(path.read_bytes())
    data[int(where**2 * len(data))] ^= flip
    path.write_bytes(data)
    try:
        assert read(path, 56).mode == "RGB"
    except BadInput as refusal:
        assert str(path) in str(refusal)


def test_what_transparency_hides_is_not_seen():
    assert read(Image.new("RGBA", (2, 2), (9, 9, 9, 0)), 2).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("keep", [0, 10, 200])
def test_a_cut_off_picture_is_refused_by_name(tmp_path, keep):
    CLEAN.save(path := tmp_path / "cut.png")
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(BadInput, match=r"cut\.png cannot be read"):
        read(path, 56)


def test_a_huge_picture_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 100)
    CLEAN.save(tmp_path / "huge.png")
    with pytest.raises(BadInput, match="over 100 pixels"):
        read(tmp_path / "huge.png", 56)


def test_classes_leave_out_clutter_and_survive_a_loop_of_links(tmp_path):
    names = "a/1.JPG", "a/sub/2.png", "a/._1.JPG", "a/notes.txt", "b/3.webp", ".cache/4.png", "loose.png"
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "again").symlink_to(tmp_path / "b")
    (tmp_path / "b" / "self").symlink_to(tmp_path / "b" / "self")
    others = []
    found = find_classes(tmp_path, others.append)
    assert {name: [path.name for path in found[name]] for name in found} == {
        "a": ["1.JPG", "2.png"],
        "b": ["3.webp"],
    }
    assert [path.name for path in others] == ["notes.txt", "self", "loose.png"]


def test_an_empty_class_is_named(tmp_path):
    (tmp_path / "cats").mkdir()
    with pytest.raises(BadInput, match="cats holds no pictures"):
        find_classes(tmp_path)


def test_the_papers_network_crops_the_centre_of_a_slightly_larger_picture():
    picture = shape("rings", 0, side=32)
    assert Convolutions("mnist").fit(picture.convert("RGB")) == picture.crop((2, 2, 30, 30))


@given(st.integers(1, 90), st.integers(1, 90))
def test_any_size_is_fitted(width, height):
    assert Convolutions("mnist").fit(Image.new("RGB", (width, height))).size == (28, 28)
