import numpy as np
import pytest
from PIL import Image
from toys import disc, write

from octlib.data import images
from octlib.data.images import binary, read_image, read_labels
from octlib.errors import OctlibError

MASK = disc(48, 14)
BYTES = MASK.astype(np.uint8)


def read_binary_mask(path):
    return binary(read_labels(path), path)


def palette(indices, colours):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ones.png", BYTES),
        ("half.png", BYTES * 127),
        ("full.bmp", BYTES * 255),
        ("bits.tif", MASK),
        ("deep.png", MASK.astype(np.uint16) * 65535),
        ("float.tif", MASK.astype(np.float32)),
        ("grey.png", np.dstack([BYTES * 255] * 3)),
        ("blue.png", np.dstack([0 * BYTES, 0 * BYTES, BYTES])),
        ("opaque.png", np.dstack([BYTES * 255] * 3 + [0 * BYTES + 255])),
        ("on transparent white.png", np.dstack([0 * BYTES + 255] * 3 + [BYTES * 255])),
        ("black on transparent.png", np.dstack([0 * BYTES] * 3 + [BYTES * 255])),
        ("palette.gif", palette(BYTES, [0, 0, 0, 255, 0, 0])),
        ("white first.png", palette(1 - BYTES, [255, 255, 255, 0, 0, 0])),
        ("lossy.jpg", BYTES * 255),
        ("lossy half.jpg", BYTES * 127),
    ],
)
def test_every_way_of_saving_a_mask_reads_alike(tmp_path, name, content):
    assert np.array_equal(read_binary_mask(write(tmp_path / name, content)), MASK)


def test_a_palette_gives_its_indices(tmp_path):
    labels = np.arange(4, dtype=np.uint8).repeat(4).reshape(4, 4)
    path = write(tmp_path / "m.png", palette(labels, [0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255]))
    assert np.array_equal(read_labels(path), labels)


def test_scans_keep_their_depth_and_grey_rgb_is_grey(tmp_path):
    deep = np.random.default_rng(0).integers(0, 65536, (8, 9), np.uint16)
    grey = (deep >> 8).astype(np.uint8)
    assert np.array_equal(read_image(write(tmp_path / "a.png", deep)), deep)
    assert np.array_equal(read_image(write(tmp_path / "b.tif", np.dstack([grey] * 3))), grey)


def test_bad_files_are_named_with_the_cause(tmp_path, monkeypatch):
    whole = write(tmp_path / "whole.png", np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:900])
    write(tmp_path / "stack.tif", BYTES, save_all=True, append_images=[Image.fromarray(BYTES)])
    write(tmp_path / "nan.tif", np.full((4, 4), np.nan, np.float32))
    causes = {
        "cut.png": "cannot be read",
        "none.png": "does not exist",
        "stack.tif": "2 pictures",
        "nan.tif": "NaN",
    }
    for name, cause in causes.items():
        with pytest.raises(OctlibError, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)
    with pytest.raises(OctlibError, match=r"whole.png.*smoothly resized"):
        read_binary_mask(whole)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(OctlibError, match="over 1,000 pixels"):
        read_image(whole)
