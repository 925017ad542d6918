"""Volumes as devices, converters and ImageJ export them."""

import math
import struct

import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import get_decoder
from toys import write

from octlib.data.load import load
from octlib.data.reading import list_scans, read_scan
from octlib.errors import OctlibError

VOLUME = np.random.default_rng(0).integers(0, 256, (5, 24, 32), np.uint8)
SPACING = (0.12, 0.0039, 0.0117)
ANGLES = np.linspace(0, np.pi, 5, endpoint=False)


def item(**attributes):
    made = pydicom.Dataset()
    made.update(attributes)
    return made


def dicom(path, pixels, syntax=None, **attributes):
    """With a `syntax`, the pixels are bytes that no decoder reads."""
    file = item(SOPClassUID=uid.OphthalmicTomographyImageStorage, PixelSpacing=list(SPACING[1:]))
    file.set_pixel_data(pixels, "MONOCHROME2", 8)
    file.update(attributes)
    if syntax:
        file.file_meta.TransferSyntaxUID = syntax
        file.PixelData = encapsulate([pixels.tobytes()])
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((5, 2), {"imagej": True, "metadata": {"axes": "ZCYX"}}),
        ((2, 5), {"imagej": True, "metadata": {"axes": "TZYX"}}),
        ((2,), {"imagej": True, "metadata": {"axes": "CYX", "mode": "composite"}}),
        ((5, 2), {"ome": True, "metadata": {"axes": "ZCYX"}}),
    ],
)
def test_a_hyperstack_is_refused(tmp_path, shape, options):
    tifffile.imwrite(tmp_path / "a.tif", np.resize(VOLUME, (*shape, 24, 32)), **options)
    with pytest.raises(OctlibError, match=r"a.tif is a hyperstack.*channel"):
        read_scan(tmp_path / "a.tif")


@pytest.mark.parametrize(("kind", "imagej"), [("u1", True), (">u2", True), ("f4", False)])
def test_slices_that_share_one_directory(tmp_path, kind, imagej):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME.astype(kind), imagej=imagej, truncate=True)
    (path,) = list_scans(tmp_path, slices=True).scans
    assert path.name == "a.tif" and np.array_equal(read_scan(path).pixels, VOLUME)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"imagej": True, "truncate": True}])
def test_a_cut_tiff_is_not_a_shorter_volume(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, **options)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:3000])
    with pytest.raises(OctlibError, match=r"a.tif (is cut short|cannot be read)"):
        read_scan(tmp_path / "a.tif")


@pytest.mark.parametrize("volume", [VOLUME[None], VOLUME[:, None], VOLUME[..., None]])
def test_an_axis_of_one_makes_no_hyperstack(tmp_path, volume):
    tifffile.imwrite(tmp_path / "a.tif", volume)
    assert np.array_equal(read_scan(tmp_path / "a.tif").pixels, VOLUME)


def test_a_thumbnail_is_no_slice(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(VOLUME[0])
        file.write(VOLUME[0, ::4, ::4], subfiletype=1)
    assert np.array_equal(read_scan(tmp_path / "a.tif").pixels, VOLUME[0])


@pytest.mark.parametrize(("unit", "in_mm"), [("micron", 1000), ("\\u00B5m", 1000), ("mm", 1), ("inch", None)])
def test_imagejs_spacing(tmp_path, unit, in_mm):
    between, down, across = np.multiply(SPACING, in_mm or 1)
    notes = {"axes": "ZYX", "unit": unit, "spacing": between}
    tifffile.imwrite(
        tmp_path / "a.tif", VOLUME, imagej=True, resolution=(1 / across, 1 / down), metadata=notes
    )
    assert read_scan(tmp_path / "a.tif").spacing_mm == (in_mm and pytest.approx(SPACING))


@pytest.mark.parametrize(
    "lines",
    [
        'space dimension: 3\nspace directions: (11.7,0,0) (0,120,0) (0,0,3.9)\nspace units: "um" "um" "um"',
        'spacings: 11.7 120 3.9\nunits: "microns" "microns" "microns"',
        'spacings: 0.00117 0.12 3.9\nunits: "cm" "mm" "\u00b5m"',
    ],
)
def test_nrrds_units(tmp_path, lines):
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 32 5 24\n{lines}\nencoding: raw\n\n"
    (tmp_path / "a.nrrd").write_bytes(header.encode() + VOLUME.swapaxes(0, 1).tobytes())
    scan = read_scan(tmp_path / "a.nrrd")
    assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm == pytest.approx(SPACING)


@pytest.mark.parametrize(
    ("shape", "spacing", "believed"),
    [
        ((4, 64, 512), (0.004, 0.002, 0.002), None),
        ((64, 512), (0.002, 0.45), None),
        ((256, 256), (25.4 / 300,) * 2, None),
        ((256, 256), (25.4 / 1200,) * 2, None),
        ((64, 64), (25.4 / 72,) * 2, None),
        ((512, 512), (0.1, 0.1), None),
        ((128, 32, 32), (0.5, 0.0039, 0.0117), (math.nan, 0.0039, 0.0117)),
        ((64, 1024), (0.002, 3 / 1024), (0.002, 3 / 1024)),
        ((64, 64), (0.0039, 0.0057), (0.0039, 0.0057)),
        ((64, 1536), (0.002, 26 / 1536), (0.002, 26 / 1536)),
    ],
)
def test_a_field_that_no_retinal_scan_has_is_not_believed(tmp_path, shape, spacing, believed):
    image = SimpleITK.GetImageFromArray(np.zeros(shape, np.uint8))
    image.SetSpacing(spacing[::-1])
    SimpleITK.WriteImage(image, str(tmp_path / "a.mha"))
    assert read_scan(tmp_path / "a.mha").spacing_mm == (believed and pytest.approx(believed, nan_ok=True))


def test_dicom_under_any_name(tmp_path):
    names = ["1.2.840.7", "a.IMA", "first.dcm", "IM0001"]
    for name, pixels in zip(names, VOLUME, strict=False):
        dicom(tmp_path / name, pixels)
    dicom(tmp_path / "DICOMDIR", VOLUME[0])
    (tmp_path / "README").write_text("notes")
    found = list_scans(tmp_path).scans
    assert [path.name for path in found] == names
    assert np.array_equal([read_scan(path).pixels for path in found], VOLUME[:4])


@pytest.mark.parametrize(
    "tags",
    [
        lambda i: {"InstanceNumber": i + 1, "SpacingBetweenSlices": 0.12},
        lambda i: {"InstanceNumber": 9 - i, "ImagePositionPatient": [0, 0, 0.12 * i]},
        lambda i: {"ImagePositionPatient": [0, -0.12 * i, 0], "ImageOrientationPatient": [1, 0, 0, 0, 0, 1]},
    ],
)
@pytest.mark.parametrize("slices", [False, True])
def test_a_file_for_each_slice_is_one_volume(tmp_path, tags, slices):
    for index, name in enumerate(["c", "a.dcm", "e", "b", "d"]):
        dicom(tmp_path / "eye" / name, VOLUME[index], SeriesInstanceUID="1.2", **tags(index))
    fundus = dicom(tmp_path / "eye/fundus", VOLUME[0, :20], SeriesInstanceUID="1.3")
    assert list_scans(tmp_path, slices).scans == [tmp_path / "eye", fundus]
    scan = read_scan(tmp_path / "eye")
    assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm == pytest.approx(SPACING)


def test_a_series_pairs_with_one_mask_or_with_a_mask_for_each_slice(tmp_path):
    for index, pixels in enumerate(VOLUME):
        for eye in "ab":
            dicom(tmp_path / f"images/{eye}/{index}.dcm", pixels, ImagePositionPatient=[0, 0, 0.12 * index])
        write(tmp_path / f"masks/b/{index}.png", pixels > 200)
    np.save(tmp_path / "masks/a.npy", VOLUME > 200)
    data = load(str(tmp_path))
    assert [case.name for case in data] == ["a", "b/0", "b/1", "b/2", "b/3", "b/4"]
    assert np.array_equal(data["a"].read().mask, VOLUME > 200)


def test_a_missing_slice_and_two_series_in_one_folder(tmp_path):
    for index in (0, 1, 3, 4):
        dicom(tmp_path / f"{index}.dcm", VOLUME[index], ImagePositionPatient=[0, 0, 0.12 * index])
    assert math.isnan(read_scan(tmp_path).spacing_mm[0])
    for index in (5, 6):
        dicom(tmp_path / f"{index}.dcm", VOLUME[0], SeriesInstanceUID="1.2")
    with pytest.raises(OctlibError, match="holds 2 DICOM series"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("sequence", "name", "value"),
    [
        ("PlanePositionSequence", "ImagePositionPatient", lambda x, y: [x / 2, y / 2, 0]),
        ("PlaneOrientationSequence", "ImageOrientationPatient", lambda x, y: [x, y, 0, 0, 0, 1]),
        (
            "OphthalmicFrameLocationSequence",
            "ReferenceCoordinates",
            lambda x, y: [9 - y, 9 - x, 9 + y, 9 + x],
        ),
    ],
)
def test_a_radial_dicom_scan_has_no_slice_distance(tmp_path, sequence, name, value):
    values = (value(round(math.cos(angle), 4), round(math.sin(angle), 4)) for angle in ANGLES)
    frames = [item(**{sequence: [item(**{name: one})]}) for one in values]
    path = dicom(tmp_path / "a.dcm", VOLUME, SliceThickness=0.1, PerFrameFunctionalGroupsSequence=frames)
    assert read_scan(path).spacing_mm == pytest.approx((math.nan, *SPACING[1:]), nan_ok=True)


@pytest.mark.parametrize(
    ("syntax", "maker", "cause"),
    [
        (uid.JPEG2000Lossless, "Carl Zeiss Meditec", "Zeiss device, which scrambles"),
        (uid.JPEG2000, "ZEISS", "Zeiss device, which scrambles"),
        (uid.JPEGLSLossless, "Topcon", "JPEG-LS.*pip install pyjpegls"),
        (uid.JPEGLSNearLossless, "Topcon", "JPEG-LS.*pip install pyjpegls"),
        (uid.JPEGLosslessSV1, "Topcon", "pip install python-gdcm"),
    ],
)
def test_dicom_that_cannot_be_decoded_says_why(tmp_path, syntax, maker, cause):
    if "pip" in cause and get_decoder(syntax).is_available:
        pytest.skip("the decoder is installed")
    with pytest.raises(OctlibError, match=f"a.dcm.*{cause}"):
        read_scan(dicom(tmp_path / "a.dcm", VOLUME[0], syntax, Manufacturer=maker))


def xml_export(folder, *series, address="file:///D:\\out\\"):
    """Each series is the start and end of its B-scans. The pictures' names run against their order."""
    text = ""
    for number, lines in enumerate(series):
        text += "<Series>"
        for index, line in enumerate(lines):
            name = f"{number}-{9 - index}.tif"
            write(folder / name, Image.fromarray(VOLUME[index]).convert("RGB"))
            ends = "".join(
                f"<{end}><Coord><X>{x}</X><Y>{y}</Y></Coord></{end}>"
                for end, (x, y) in zip(("Start", "End"), line, strict=False)
            )
            text += (
                "<Image><Laterality>R</Laterality><ImageType><Type>OCT</Type></ImageType>"
                f"<OphthalmicAcquisitionContext><ScaleX>0.0117</ScaleX><ScaleY>0.0039</ScaleY>{ends}"
                f"</OphthalmicAcquisitionContext><ImageData><ExamURL>{address}{name}</ExamURL></ImageData></Image>"
            )
        text += "</Series>"
    (folder / "a.xml").write_text(f"<HEDX><BODY><Patient><Study>{text}</Study></Patient></BODY></HEDX>")
    (path,) = list_scans(folder).scans
    return path


RASTER = [((0, 3 - 0.12 * index), (6, 3 - 0.12 * index)) for index in range(5)]
STAR = [((3 - np.cos(a), 3 - np.sin(a)), (3 + np.cos(a), 3 + np.sin(a))) for a in ANGLES / 4]


@pytest.mark.parametrize("address", ["file:///D:\\out\\", "file:///D:/out/", ""])
def test_an_xml_export_needs_only_pixels_and_geometry(tmp_path, address):
    scan = read_scan(xml_export(tmp_path, RASTER, address=address))
    assert np.array_equal(scan.pixels, VOLUME) and scan.spacing_mm == pytest.approx(SPACING)


def test_a_circle_in_an_xml_export(tmp_path):
    scan = read_scan(xml_export(tmp_path, [[(1, 3)]]))
    assert np.array_equal(scan.pixels, VOLUME[0]) and scan.spacing_mm == SPACING[1:]


@pytest.mark.parametrize("lines", [STAR, STAR[:2], [RASTER[0], RASTER[1], RASTER[4]]])
def test_radial_or_uneven_lines_in_an_xml_export_have_no_slice_distance(tmp_path, lines):
    scan = read_scan(xml_export(tmp_path, lines))
    assert scan.spacing_mm == pytest.approx((math.nan, *SPACING[1:]), nan_ok=True)


@pytest.mark.parametrize("others", [[RASTER], [STAR], [RASTER[:1], RASTER[:1]]])
def test_several_series_in_an_xml_export_are_not_merged(tmp_path, others):
    with pytest.raises(OctlibError, match=f"a.xml holds {1 + len(others)} OCT scans"):
        read_scan(xml_export(tmp_path, RASTER, *others))


def e2e(path, slices, described=True):
    """One series of uint16 slices: a directory, and a record of geometry and one of pixels for each slice."""
    records = []
    for index, pixels in enumerate(slices):
        geometry = struct.pack("<3I24xf", 0, *pixels.shape, 0.0039).ljust(428, b"\0")
        picture = struct.pack("<5I", pixels.nbytes, 35652097, pixels.size, *pixels.shape) + pixels.tobytes()
        records += [(index, 10004, geometry)] * described + [(index, 0x40000000, picture)]
    directory = b""
    body = b""
    for index, kind, content in records:
        start = 140 + 44 * len(records) + len(body)
        entry = struct.pack(
            "<4I4i2H2I", 140 + len(directory), start, len(content), 0, 1, 1, 1, 2 * index, 1, 0, kind, 0
        )
        directory += entry
        body += struct.pack("<12s4x", b"MDbData") + entry + content
    head = struct.pack("<12sI20x", b"CMDb", 100)
    chunk = struct.pack("<12sI20x4I", b"MDbDir", 100, len(records), 88, 0, 0)
    path.write_bytes(head + chunk + chunk + directory + body)
    return path


@pytest.mark.parametrize("count", [2, 31])
def test_e2e_is_read_and_one_without_records_says_so(tmp_path, count):
    pytest.importorskip("eyepy")
    slices = np.full((count, 40, 32), 30000, np.uint16)
    slices[range(count), range(count)] = 60000
    scan = read_scan(e2e(tmp_path / "a.e2e", slices))
    assert scan.pixels[:, :, 0].argmax(axis=1).tolist() == list(range(count))
    assert scan.spacing_mm == pytest.approx((math.nan, 0.0039, math.nan), nan_ok=True)
    with pytest.raises(OctlibError, match=r"b.e2e lacks the records that describe its B-scans"):
        read_scan(e2e(tmp_path / "b.e2e", slices, described=False))
