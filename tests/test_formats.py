import gzip
import math
import struct
import tempfile
from itertools import permutations
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from toys import write, write_metaimage

from octlib.data.formats.itk import write_nifti
from octlib.data.reading import list_scans, read_mask, read_scan
from octlib.errors import OctlibError

VOLUME = np.random.default_rng(0).integers(0, 65536, (11, 12, 13), np.uint16)
SPACING = (0.12, 0.0039, 0.0117)


def test_pages_slices_and_arrays_read_alike_with_no_spacing(tmp_path):
    write(tmp_path / "a.TIFF", VOLUME[0], save_all=True, append_images=list(map(Image.fromarray, VOLUME[1:])))
    np.save(tmp_path / "a.npy", VOLUME)
    for index, image in enumerate(VOLUME):
        write(tmp_path / "visit.2" / (f"0{index}.png" if index > 8 else f"{index}.png"), image)
    found = list_scans(tmp_path, slices=True).scans
    assert len(found) == 3
    for scan in map(read_scan, found):
        assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm is None


@given(st.sampled_from(list(permutations(range(3)))), st.sampled_from([".nii", ".nii.gz"]))
def test_nifti_in_any_axis_order_and_a_mask_that_lands_on_it(order, ending):
    """nibabel is the independent reference for both directions."""
    affine = np.diag([*(SPACING[axis] * sign for axis, sign in zip(order, (1, -1, 1), strict=True)), 1])
    affine[:3, 3] = 4, -5, 6
    theirs = nibabel.Nifti1Image(VOLUME.transpose(order), affine)
    theirs.header["descrip"] = "Jane Doe"
    with tempfile.TemporaryDirectory() as folder:
        nibabel.save(theirs, path := Path(folder, f"a{ending}"))
        scan = read_scan(path)
        assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm == pytest.approx(SPACING)
        write_nifti((VOLUME % 3).astype(np.uint8), out := Path(folder, "mask.nii.gz"), scan.spacing_mm, path)
        mask = nibabel.load(out)
        assert np.allclose(mask.affine, affine, atol=1e-6) and np.array_equal(
            mask.dataobj, theirs.dataobj % 3
        )
        assert b"Jane" not in gzip.decompress(out.read_bytes())
        nibabel.save(nibabel.Nifti1Image(theirs.dataobj % 3, np.eye(4)), bare := Path(folder, "bare.nii"))
        assert np.array_equal(read_mask(bare, path), VOLUME % 3)


@pytest.mark.parametrize("name", ["a.mha", "a.mhd", "a.nrrd"])
def test_compressed_volumes_and_a_spacing_of_one_is_unknown(tmp_path, name):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(VOLUME), str(tmp_path / name), useCompression=True)
    scan = read_scan(tmp_path / name)
    assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm is None


def test_a_nifti_with_scaled_values_is_not_taken_for_a_cut_one(tmp_path):
    nibabel.save(nibabel.Nifti1Image(VOLUME.T / 7, np.eye(4), dtype=np.int16), tmp_path / "a.nii.gz")
    assert read_scan(tmp_path / "a.nii.gz").pixels == pytest.approx(VOLUME / 7, abs=0.2)


def dicom(path, pixels=VOLUME, kind="MONOCHROME2", **measures):
    file = pydicom.Dataset()
    file.set_pixel_data(pixels, kind, 16)
    file.SOPClassUID = pydicom.uid.OphthalmicTomographyImageStorage
    file.PatientName = "Doe^Jane"
    group = pydicom.Dataset()
    item = pydicom.Dataset()
    item.update(measures)
    group.PixelMeasuresSequence = [item]
    file.SharedFunctionalGroupsSequence = [group]
    file.save_as(path, enforce_file_format=True)
    return path


def test_dicom_spacing_in_the_shared_groups(tmp_path):
    scan = read_scan(
        dicom(tmp_path / "a.dcm", PixelSpacing=list(SPACING[1:]), SpacingBetweenSlices=SPACING[0])
    )
    assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm == SPACING
    partly = read_scan(dicom(tmp_path / "b.dcm", PixelSpacing=list(SPACING[1:])))
    assert math.isnan(partly.spacing_mm[0]) and not partly.calibrated
    negative = read_scan(dicom(tmp_path / "c.DCM", VOLUME[0], "MONOCHROME1"))
    assert negative.spacing_mm is None and negative.pixels.argmax() == VOLUME[0].argmin()


def test_the_real_circular_scan(real):
    pytest.importorskip("eyepy")
    scan = read_scan(real("heidelberg") / "circle.vol")
    assert scan.pixels.shape == (496, 768) and scan.spacing_mm[0] == pytest.approx(0.00387, abs=5e-6)
    assert scan.pixels.dtype == np.uint8 and scan.pixels[:150].mean() > 5 * scan.pixels[-50:].mean()


def test_a_heidelberg_xml_export_is_one_scan(tmp_path):
    images = []
    for index, kind in enumerate(["LOCALIZER", "OCT", "OCT", "OCT"]):
        write(tmp_path / f"{9 - index}.tif", (VOLUME[index] >> 8).astype(np.uint8))
        ends = (
            f"<{e}><Coord><X>{x}</X><Y>{0.12 * index}</Y></Coord></{e}>"
            for e, x in (("Start", 0), ("End", 6))
        )
        images.append(
            f"<Image><ImageType><Type>{kind}</Type></ImageType><OphthalmicAcquisitionContext><ScaleX>0.0117</ScaleX>"
            f"<ScaleY>0.0039</ScaleY>{''.join(ends)}</OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\x\\{9 - index}.tif</ExamURL></ImageData></Image>"
        )
    date = "<Date><Year>2020</Year><Month>1</Month><Day>2</Day></Date>"
    time = "<Time><Hour>1</Hour><Minute>2</Minute><Second>3</Second><UTCBias>0</UTCBias></Time>"
    (tmp_path / "export.xml").write_text(
        f"<HEDX><BODY><Patient><Birthdate>{date}</Birthdate><Study><StudyDate>{date}</StudyDate><Series>"
        "<Laterality>R</Laterality>"
        f"{''.join(images).replace('</Image>', f'<AcquisitionTime>{time}</AcquisitionTime></Image>')}"
        "</Series></Study></Patient></BODY></HEDX>"
    )
    (tmp_path / "notes.xml").write_text("<notes/>")
    (scan,) = map(read_scan, list_scans(tmp_path).scans)
    assert np.array_equal(scan.pixels, VOLUME[1:4] >> 8) and scan.spacing_mm == pytest.approx(SPACING)


def test_headers_that_lie_and_files_that_would_run_code_are_refused(tmp_path):
    write_metaimage(tmp_path / "a.mhd", VOLUME)
    text = (tmp_path / "a.mhd").read_text()
    (tmp_path / "liar.mhd").write_text(text.replace("13 12 11", "900 900 900"))
    (tmp_path / "huge.mhd").write_text(text.replace("13 12 11", "9000 9000 9000"))
    (tmp_path / "alone.mhd").write_text(text.replace("a.raw", "gone.raw"))
    cut = nibabel.Nifti1Image(VOLUME, np.eye(4)).to_bytes()[:2000]
    (tmp_path / "cut.nii").write_bytes(cut)
    (tmp_path / "cut.nii.gz").write_bytes(gzip.compress(cut))
    whole = gzip.compress(nibabel.Nifti1Image(VOLUME, np.eye(4)).to_bytes())
    (tmp_path / "half.nii.gz").write_bytes(whole[: len(whole) // 2])
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(VOLUME), str(tmp_path / "half.mha"), useCompression=True)
    (tmp_path / "half.mha").write_bytes((tmp_path / "half.mha").read_bytes()[:2000])
    (tmp_path / "cut.dcm").write_bytes(dicom(tmp_path / "whole.dcm").read_bytes()[:2000])
    (tmp_path / "liar.vol").write_bytes(struct.pack("<12x3I", 900, 900, 900))
    (tmp_path / "junk.e2e").write_bytes(b"junk" * 99)
    np.save(tmp_path / "pickle.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "line.npy", np.zeros(5))
    causes = {
        **dict.fromkeys(["liar.mhd", "cut.nii", "cut.nii.gz", "cut.dcm"], "describes"),
        **{"huge.mhd": "over 1,000,000,000", "alone.mhd": "gone.raw", "pickle.npy": "cannot be read"},
        **{"line.npy": "shape", "liar.vol": "describes|eyepy", "junk.e2e": "0 OCT scans|eyepy"},
        **dict.fromkeys(["half.nii.gz", "half.mha"], "cannot be read"),
    }
    for name, cause in causes.items():
        with pytest.raises(OctlibError, match=f"{name}.*({cause})"):
            read_scan(tmp_path / name)
