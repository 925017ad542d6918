"""Masks and pictures as common tools write them."""

import tempfile
from itertools import permutations, product
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from PIL import Image
from toys import disc, disc_scan, write

from octlib.data.load import load
from octlib.data.reading import read_mask, read_scan
from octlib.errors import OctlibError

MASK = disc(48, 9, (18, 27))[:40]
BYTES = MASK.astype(np.uint8)
PIXELS = disc_scan(0, 48).pixels[:40]
INVERTING = np.repeat(np.arange(255, -1, -1), 3).tolist()
LABELS = np.zeros((5, 24, 32), np.uint8)
LABELS[1:3, 4:9, 6:15] = 1
LABELS[2, 12:15, 20:24] = 2
SPACING = (0.047, 0.02, 0.12)
STORED = {  # how each EXIF orientation stores the picture that is shown
    1: lambda shown: shown,
    2: np.fliplr,
    3: lambda shown: np.rot90(shown, 2),
    4: np.flipud,
    5: lambda shown: shown.swapaxes(0, 1),
    6: np.rot90,
    7: lambda shown: np.rot90(shown, 2).swapaxes(0, 1),
    8: lambda shown: np.rot90(shown, -1),
}


def paletted(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return image


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def itk_image(array):
    image = SimpleITK.GetImageFromArray(array, isVector=array.ndim == 4)
    image.SetSpacing(SPACING)
    return image


def volume_with(root, mask, name="a.nrrd"):
    """The data set of one volume and this mask."""
    for folder in ("images", "masks"):
        (root / folder).mkdir()
    SimpleITK.WriteImage(itk_image(LABELS * 9 + 1), str(root / "images/a.nrrd"))
    SimpleITK.WriteImage(mask, str(root / "masks" / name))
    return load(str(root))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.gif", "a.bmp"])
def test_imagejs_inverting_palette(tmp_path, name):
    assert np.array_equal(read_mask(write(tmp_path / name, paletted(BYTES * 255, INVERTING))) != 0, MASK)


def test_an_inverting_palette_on_an_empty_mask_and_on_one_that_reaches_the_edge(tmp_path):
    below = np.zeros_like(BYTES)
    below[10:] = 255
    for mask in (below, 0 * below):
        assert np.array_equal(read_mask(write(tmp_path / "a.png", paletted(mask, INVERTING))), mask)


@pytest.mark.parametrize("stored", [MASK, BYTES * 255, np.stack([MASK, MASK & False, MASK, MASK, MASK])])
def test_white_is_zero(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert np.array_equal(read_mask(tmp_path / "a.tif") != 0, stored != 0)


def test_white_on_black_stays_so_however_it_is_stored(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ~MASK, photometric="miniswhite")
    assert np.array_equal(read_mask(tmp_path / "a.tif") != 0, MASK)


@pytest.mark.parametrize(
    "picture",
    [
        np.uint8([[0, 215, 255], [255, 0, 204]])[BYTES],
        np.uint8([[255, 255, 255, 255], [255, 0, 0, 255]])[BYTES],
        paletted(1 - BYTES, [253, 231, 36, 68, 1, 84]),
    ],
)
def test_a_coloured_background_is_no_class(tmp_path, picture):
    write(tmp_path / "images/a.png", PIXELS)
    write(tmp_path / "masks/a.png", picture)
    data = load(str(tmp_path))
    assert data.classes == ("foreground",) and np.array_equal(data["a"].read().mask, MASK)


@pytest.mark.parametrize(
    ("method", "colour"),
    [(cv2.INTER_LINEAR, 255), (cv2.INTER_CUBIC, 255), (cv2.INTER_AREA, 127), (cv2.INTER_LINEAR, (0, 200, 0))],
)
def test_a_smoothly_halved_mask_is_one_class(tmp_path, method, colour):
    large = np.multiply.outer(disc(256, 60), colour).astype(np.uint8)
    write(tmp_path / "images/a.png", disc_scan(0, 128).pixels)
    write(tmp_path / "masks/a.png", cv2.resize(large, (128, 128), interpolation=method))
    data = load(str(tmp_path))
    assert data.classes == ("foreground",)
    assert data["a"].read().mask.sum() == pytest.approx(np.pi * 30**2, rel=0.02)


def test_true_classes_are_not_taken_for_a_soft_edge(tmp_path):
    rings = sum(disc(48, radius) * 63 for radius in (8, 12, 16, 20)).astype(np.uint8)
    lines = BYTES * 255
    lines[[8, 28, 36]] = np.uint8([[64], [128], [191]])
    for mask in (rings, lines):
        assert np.array_equal(read_mask(write(tmp_path / "a.png", mask)), mask)


@pytest.mark.parametrize(("name", "orientation"), [("a.jpg", 6), ("a.jpg", 3), ("a.png", 8), ("a.jpg", 5)])
def test_a_scan_is_turned_as_viewers_show_it(tmp_path, name, orientation):
    path = write(tmp_path / name, STORED[orientation](PIXELS), exif=exif(orientation), quality=100)
    assert read_scan(path).pixels.astype(int) == pytest.approx(PIXELS, abs=3)


@pytest.mark.parametrize(("name", "channels"), [("a.png", 3), ("a.png", 4), ("lzw.tif", 3), ("plain.tif", 3)])
def test_16_bit_colour_keeps_its_depth(tmp_path, name, channels):
    deep = PIXELS.astype(np.uint16) * 4
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if name == "plain.tif" else []
    cv2.imwrite(str(tmp_path / name), np.dstack([deep] * channels), options)
    assert np.array_equal(read_scan(tmp_path / name).pixels, deep)


@pytest.mark.parametrize("kind", [np.int64, np.uint64, np.float64])
def test_64_bit_tiff(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", LABELS.astype(kind), compression="zlib")
    assert np.array_equal(read_mask(tmp_path / "a.tif"), LABELS)
    assert np.array_equal(read_scan(tmp_path / "a.tif").pixels, LABELS)


def test_labels_that_are_nearly_whole(tmp_path):
    nibabel.save(nibabel.Nifti1Image(LABELS.T * 1.0, np.eye(4), dtype=np.int16), tmp_path / "a.nii.gz")
    np.save(tmp_path / "a.npy", LABELS * 0.99997)
    tifffile.imwrite(tmp_path / "a.tif", (LABELS + 5e-5).astype(np.float32))
    for name in ("a.nii.gz", "a.npy", "a.tif"):
        assert np.array_equal(read_mask(tmp_path / name), LABELS)
    np.save(tmp_path / "b.npy", LABELS * 0.7)
    with pytest.raises(OctlibError, match=r"b.npy holds fractions"):
        read_mask(tmp_path / "b.npy")


@pytest.mark.parametrize("name", ["a.seg.nrrd", "A.SEG.nrrd", "a_mask.seg.nrrd"])
def test_slicers_names(tmp_path, name):
    assert np.array_equal(volume_with(tmp_path, itk_image(LABELS), name)["a"].read().mask, LABELS)


@pytest.mark.parametrize("order", ["RAS", "LPI", "ASL"])
@pytest.mark.parametrize("part", [np.s_[:, :, :], np.s_[6:24, 4:15, 1:3]])
def test_a_reoriented_or_cropped_mask_lands_on_its_scan(tmp_path, order, part):
    mask = SimpleITK.DICOMOrient(itk_image(LABELS)[part], order)
    assert np.array_equal(volume_with(tmp_path, mask, "a.nii.gz")["a"].read().mask, LABELS)


def test_a_mask_cropped_to_one_slice(tmp_path):
    data = volume_with(tmp_path, itk_image(LABELS)[20:24, 12:15, 2:3])
    assert np.array_equal(data["a"].read().mask, LABELS == 2)


def test_a_mask_saved_with_a_scripts_default_geometry_is_not_moved(tmp_path):
    mask = itk_image(LABELS)
    mask.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    assert np.array_equal(volume_with(tmp_path, mask)["a"].read().mask, LABELS)


@pytest.mark.parametrize(("origin", "cause"), [(0, "is 18x11x2, but its image"), (0.85, "outside its scan")])
def test_a_small_mask_with_no_place_in_its_scan_is_refused(tmp_path, origin, cause):
    mask = itk_image(LABELS[1:3, 4:15, 6:24])
    mask.SetOrigin((origin, 0, 0))
    with pytest.raises(OctlibError, match=cause):
        volume_with(tmp_path, mask)["a"].read()


@pytest.mark.parametrize("noted", [False, True])
@pytest.mark.parametrize("inner", [1, 2])
def test_layered_segments_stay_apart_and_the_smaller_shows(tmp_path, noted, inner):
    mask = itk_image(np.stack([LABELS > 0, (LABELS == 2) * inner], axis=-1).astype(np.uint8))
    for number, value in enumerate([1, inner] if noted else []):
        mask.SetMetaData(f"Segment{number}_Layer", str(number))
        mask.SetMetaData(f"Segment{number}_LabelValue", str(value))
    assert np.array_equal(volume_with(tmp_path, mask)["a"].read().mask, LABELS)


COLOURS = st.tuples(*[st.integers(0, 255)] * 3)


@seed(0)
@settings(max_examples=150)
@given(
    orientation=st.integers(1, 8),
    ending=st.sampled_from([".png", ".tif"]),
    indices=st.lists(st.integers(0, 255), min_size=2, max_size=2, unique=True),
    colours=st.lists(COLOURS, min_size=2, max_size=2, unique=True).filter(lambda pair: any(pair[1])),
    kind=st.sampled_from(["palette", "RGB", "deep RGB", "bool", "u1", "u2", "i1", "u4", "i8", "f4", "f8"]),
)
def test_any_orientation_palette_or_depth_of_a_picture_reads_alike(
    orientation, ending, indices, colours, kind
):
    stored = np.ascontiguousarray(STORED[orientation](BYTES))
    tags = [(274, "H", 1, orientation)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"a{ending}")
        if kind == "palette":
            table = np.zeros((256, 3), np.uint8)
            table[indices] = colours
            write(path, paletted(np.uint8(indices)[stored], table.tobytes()), exif=exif(orientation))
        elif kind == "RGB":
            write(path, np.uint8(colours)[stored], exif=exif(orientation))
        elif kind in ("bool", "u1", "u2"):
            write(path, (stored * max(indices)).astype(kind), exif=exif(orientation))
        else:
            path = path.with_suffix(".tif")
            deep = (np.uint16(colours) * 257)[stored] if kind == "deep RGB" else stored.astype(kind)
            tifffile.imwrite(path, deep, extratags=tags)
        labels = read_mask(path)
    assert np.array_equal(labels != 0, MASK) and len(np.unique(labels)) == 2


@seed(0)
@settings(max_examples=48)
@given(
    order=st.sampled_from(list(permutations(range(3)))),
    flips=st.sampled_from(list(product((1, -1), repeat=3))),
    kind=st.sampled_from(["u1", "i2", "i4", "f4", "f8"]),
)
def test_any_orientation_or_depth_of_a_volume_reads_alike(order, flips, kind):
    """nibabel reorients the mask, as an independent reference."""
    affine = np.diag([*SPACING, 1])
    affine[:3, 3] = (4, -5, 6)
    mask = nibabel.Nifti1Image(LABELS.T.astype(kind), affine).as_reoriented(np.column_stack([order, flips]))
    with tempfile.TemporaryDirectory() as folder:
        nibabel.save(nibabel.Nifti1Image(LABELS.T, affine), Path(folder, "scan.nii"))
        nibabel.save(mask, Path(folder, "mask.nii"))
        assert np.array_equal(read_mask(Path(folder, "mask.nii"), Path(folder, "scan.nii")), LABELS)
