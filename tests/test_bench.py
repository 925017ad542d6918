from inspect import isgeneratorfunction
from pkgutil import resolve_name

import numpy as np
import pytest

from octlib.bench import growth
from octlib.bench.harness import ROWS, Contest, empty_home, measure
from octlib.bench.networks import GPU_BATCH
from octlib.data.reading import read_scan
from octlib.files import cache_home
from octlib.models.cost import training_gb
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.swin_unetr.unet3plus import UNet3Plus


def test_a_contest_takes_turns_and_notices_disagreement():
    calls = []
    contest = Contest(
        name="x",
        baseline=lambda: calls.append("theirs") or 1,
        ours=lambda: calls.append("ours") or 3,
        agreement=max,
        meaning="",
        limits=(0, 2),
        turns=2,
    )
    row = measure(contest)
    assert calls == ["theirs", "ours"] * 3
    assert (row["agreement"], row["agrees"]) == (3, False)
    assert row["ratio"] == row["baseline_s"] / row["ours_s"]


@pytest.mark.parametrize("row", ROWS)
def test_each_row_has_its_function(row):
    assert isgeneratorfunction(resolve_name(f"octlib.bench.{ROWS[row]}:{row}"))


@pytest.mark.parametrize(("build", "side"), [(UNet3Plus, 224), (LWBNAUNet, 320), (swin_unetr, 224)])
def test_even_a_training_step_on_the_gpus_batch_fits_16_gb_with_half_again_to_spare(build, side):
    assert 1.5 * training_gb(build, (GPU_BATCH, 1, side, side)) < 16


def test_an_empty_cache_gives_way_to_the_users_own_even_after_an_error():
    own = cache_home()
    with pytest.raises(KeyError), empty_home("OCTLIB_CACHE") as folder:
        assert cache_home() == folder != own
        raise KeyError
    assert cache_home() == own
    assert not folder.exists()


def test_growth_stores_one_volume_in_each_format(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 200, (11, 24, 32), np.uint8)
    paths = growth.stored(pixels, tmp_path)
    assert len(paths) == 3
    for path in paths.values():
        assert np.array_equal(read_scan(path).pixels, pixels)


def test_growth_does_not_time_a_prediction_that_failed(tmp_path):
    broken = tmp_path / "broken.tif"
    broken.write_bytes(b"not a picture")
    with pytest.raises(SystemExit, match=r"broken\.tif"):
        growth.seconds_to_predict(next(growth.saved_models(tmp_path)), broken)
