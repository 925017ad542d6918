"""A volume is read once for all its slices, and again when its files change."""

import os
import pickle
import time
import timeit
from functools import partial

import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image
from toys import write

from octlib.data import entries
from octlib.data.entries import Entry, dataset_from_entries
from octlib.data.reading import read_scan
from octlib.data.survey import b_scans

VOLUME = np.random.default_rng(0).integers(0, 256, (6, 16, 20), np.uint8)
SETTLED = 0.05  # seconds, after which a file counts as no longer being written


def save(path, volume):
    if path.suffix == ".tif":
        tifffile.imwrite(path, volume)
    elif path.suffix == ".npy":
        np.save(path, volume)
    elif path.suffix:
        SimpleITK.WriteImage(
            SimpleITK.GetImageFromArray(volume), str(path), useCompression=path.suffix == ".mhd"
        )
    else:
        for index, image in enumerate(volume):
            write(path / f"{index}.png", image)
    return path


def one_volume(root, ending, volume=VOLUME):
    image = save(root / f"scan{ending}", volume)
    mask = save(root / f"mask{ending}", (volume > 200).astype(np.uint8))
    time.sleep(SETTLED)
    return dataset_from_entries("one", [Entry("a", image, mask=mask)])


@pytest.mark.parametrize("ending", [".tif", "", ".nii.gz"])
def test_b_scans_read_a_volume_and_its_mask_once(tmp_path, monkeypatch, ending):
    data = one_volume(tmp_path, ending)
    reads = []
    for name in ("read_scan", "read_mask"):
        reader = getattr(entries, name)
        monkeypatch.setattr(entries, name, lambda *paths, read=reader: reads.append(paths) or read(*paths))
    slices = [pickle.loads(pickle.dumps(case.read))() for case in b_scans(data)]
    assert np.array_equal([scan.pixels for scan in slices], VOLUME)
    assert np.array_equal([scan.mask for scan in slices], VOLUME > 200)
    assert len(reads) == 2


def test_the_time_for_a_tiff_grows_with_its_pages_and_no_faster(tmp_path):
    seconds = []
    for count in (128, 1280):
        pages = [Image.fromarray(image) for image in np.resize(VOLUME, (count, 16, 20))]
        path = write(
            tmp_path / "a.tif", pages[0], save_all=True, append_images=pages[1:], compression="tiff_lzw"
        )
        seconds.append(
            min(timeit.repeat(partial(read_scan, path), timer=time.process_time, number=1, repeat=2))
        )
    assert seconds[1] < 20 * seconds[0]  # about 10, with room for a busy machine


def test_a_large_folder_is_not_checked_file_by_file_for_each_slice(tmp_path, monkeypatch):
    cases = b_scans(one_volume(tmp_path, "", np.resize(VOLUME, (150, 16, 20))))
    looks = []
    stat = os.stat
    monkeypatch.setattr(os, "stat", lambda *given, **options: looks.append(1) or stat(*given, **options))
    for case in cases:
        case.read()
    assert len(looks) < 150 * 300 / 4


@pytest.mark.parametrize("ending", [".npy", ".tif", "", ".nii", ".mhd"])
def test_an_edit_that_keeps_the_size_and_the_date_is_seen(tmp_path, ending):
    (case,) = one_volume(tmp_path, ending)
    assert np.array_equal(case.read().pixels, VOLUME)
    dates = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    save(tmp_path / f"scan{ending}", VOLUME[::-1])
    for path, date in dates.items():
        os.utime(path, ns=(date, date))
    assert np.array_equal(case.read().pixels, VOLUME[::-1])


def test_an_array_that_is_saved_again_at_once_is_seen(tmp_path):
    for value in range(50):
        assert read_scan(save(tmp_path / "a.npy", VOLUME * 0 + value)).pixels.max() == value
