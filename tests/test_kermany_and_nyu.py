import cloudpickle
import numpy as np
import pandas as pd
import pytest
from toys import write

from octlib.data.fetch import checksums
from octlib.data.load import load
from octlib.data.sets.finding import index_rows
from octlib.errors import OctlibError
from octlib.files import data_home

VOLUME = np.random.default_rng(0).integers(0, 256, (64, 128, 64), np.uint8)
REDUCED = VOLUME[:, ::6].swapaxes(0, 1)


def outlined(lines):
    """The first case of `kermany_lesions`, as a scan of 10 rows and 20 columns with these outlines."""
    root = data_home() / "kermany_lesions"
    row = index_rows("kermany_lesions")[0]
    write(root / row["image"], np.zeros((10, 20), np.uint8))
    (root / row["polygons"]).parent.mkdir(exist_ok=True)
    (root / row["polygons"]).write_text("\n".join(lines))
    return load("kermany_lesions").cases[0]


def nyu(files):
    for name, array in files.items():
        (data_home() / "nyu_onh" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(data_home() / "nyu_onh" / name, array)
    return load("nyu_onh")


def test_kermany_classes_overlap_in_order_and_other_outlines_are_background():
    widths = {3: 0.3, 0: 0.1, 5: 0.6, 4: 0.4, 2: 0.2, 1: 0.5, 6: 0.7}
    case = outlined(f"{code} 0 0.2 {width} 0.2 {width} 0.5 0 0.5" for code, width in widths.items())
    scan = cloudpickle.loads(cloudpickle.dumps(case.read))()
    assert case.labelled == ("IRF", "SRF", "PED", "SHRM")
    assert scan.mask[3].tolist() == [1, 1, 1, 2, 2, 3, 3, 4, 4] + [0] * 11
    assert np.flatnonzero(scan.mask[:, 0]).tolist() == [2, 3, 4, 5]
    assert scan.spacing_mm[0] == 0.0039
    assert not scan.calibrated


@pytest.mark.parametrize("line", ["0 0.1 0.2 0.3", "0 0.1 0.2", "<html>"])
def test_a_damaged_outline_file_is_named(line):
    with pytest.raises(OctlibError, match=r"\.txt cannot be read as polygons.*octlib fetch"):
        outlined([line]).read()


def test_kermany_has_173_patients_and_a_checksum_for_each_file():
    index = pd.DataFrame(index_rows("kermany_lesions"))
    assert index.group.nunique() == 173
    assert {*index.image, *index.polygons} == set(checksums("kermany_lesions"))


def test_kermany_masks_have_the_pixel_counts_of_the_index(real):
    index = pd.read_csv(real("kermany_lesions") / "index.csv", index_col="case")
    for case in load("kermany_lesions").cases[::3]:
        counts = np.bincount(case.read().mask.ravel(), minlength=5)[1:]
        assert counts == pytest.approx(index.filter(like="_px").loc[case.name].to_numpy(), rel=0.015)


@pytest.mark.parametrize(("stored", "step"), [(VOLUME, 1), (REDUCED, 6)], ids=["owners", "reduced"])
def test_nyu_volumes_have_slices_first_left_eyes_mirrored_and_no_dates(stored, step):
    right, left = nyu({f"outer/POAG-000008-2009-02-03-{eye}.npy": stored for eye in ("OD", "OS")})
    assert (right.name, left.name) == ("nyu-000008-OD", "nyu-000008-OS")
    assert (left.group, left.diagnosis) == ("000008", "glaucoma")
    assert np.array_equal(right.read().pixels, VOLUME[:, ::step])
    assert np.array_equal(cloudpickle.loads(cloudpickle.dumps(left.read))().pixels, VOLUME[:, ::step, ::-1])
    assert left.read().spacing_mm == (6 / 64, step * 2 / 128, 6 / 64)


def test_nyu_refuses_another_shape_and_two_copies_of_an_eye():
    (case,) = nyu({"Normal-000002-2009-10-28-OD.npy": VOLUME[:9]})
    with pytest.raises(OctlibError, match=r"OD.npy has the shape \(9, 128, 64\)"):
        case.read()
    with pytest.raises(OctlibError, match="are the same eye"):
        nyu({"finer/Normal-000002-2009-10-28-OD.npy": VOLUME})


def test_nyu_cases_are_those_of_the_real_index(real):
    index = pd.read_csv(real("nyu_onh") / "index.csv", dtype=str)
    data = load("nyu_onh")
    cases = {(case.name, case.group, case.diagnosis) for case in data}
    assert cases == set(zip(index.case, index.group, index.diagnosis, strict=True))
    assert set(index.image) == set(checksums("nyu_onh"))
    assert data.cases[0].read().pixels.shape == (64, 22, 64)
