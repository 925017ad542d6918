import subprocess
import sys
from dataclasses import replace
from functools import partial

import cv2
import nibabel
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from PIL import Image
from toys import NETWORK, diagnosis_job, disc_job, striped_volume, write, write_discs, write_metaimage

from octlib.analysis.overlap import mask_agreement
from octlib.analysis.quality import resembles_octa
from octlib.apply.export import export
from octlib.apply.predict import predict
from octlib.data.load import load
from octlib.data.phantoms.macula import fluid_phantom, volume_phantom
from octlib.data.phantoms.octa import draw_octa
from octlib.data.reading import read_mask
from octlib.errors import OctlibError
from octlib.inference import saved
from octlib.inference.segmenter import Segmenter
from octlib.models.deeplab import DeepLabV3Plus
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.segnet import SegNet
from octlib.papers.patches.sliding import SlidingSegmenter
from octlib.papers.swin_unetr.fast_unet3plus import unet3plus
from octlib.papers.swin_unetr.flatten import Flatten
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.prepare.view import Resize
from octlib.ready.shipped import ready_model
from octlib.training.grid import train_grid
from octlib.viz.outlines import class_outlines, picture

OCTA = draw_octa(3)


def untrained(folder, build, preprocessing, classes=("IRF", "SRF", "PED")):
    torch.manual_seed(0)
    kind = SlidingSegmenter if isinstance(preprocessing, Layout) else Segmenter
    saved.save(kind(build(), preprocessing, classes), build, folder, {})
    return folder


def test_the_ready_model_measures_without_torch_and_a_bad_file_costs_only_itself(tmp_path):
    write(tmp_path / "in/=1+1.png", OCTA.pixels)
    (tmp_path / "in/bad.png").write_text("not a picture")
    for name in (".DS_Store", "notes.txt", "cube.img"):
        (tmp_path / "in" / name).write_text("")
    script = "import sys, octlib.cli\nsys.modules.update(torch=None, matplotlib=None)\noctlib.cli.main()"
    words = [sys.executable, "-c", script, "predict", "faz", "in", "--field-mm", "3", "--out", "out"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "bad.png cannot be read" in done.stderr and "Traceback" not in done.stderr
    assert "Files skipped: 2." in done.stdout and "cube.img" in done.stdout
    table = pd.read_csv(tmp_path / "out/measurements.csv")
    mask = read_mask(tmp_path / "out/masks/=1+1.png") > 0
    assert list(table)[:5] == ["case", "area_mm2", "perimeter_mm", "circularity", "flag"]
    assert table.case.tolist() == ["'=1+1"] and table.area_mm2[0] == pytest.approx(9 * mask.mean(), rel=1e-4)
    assert mask_agreement(mask, OCTA.mask) > 0.85 and ready_model("faz").weights.stat().st_size < 5e6


def test_size_depth_colour_and_margins_leave_the_area_alone(tmp_path):
    for side in (256, 512, 1024):
        image = cv2.resize(OCTA.pixels.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC).clip(
            0, 255
        )
        for bits in (8, 12, 16):
            scaled = np.rint(image / 255 * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
            write(tmp_path / f"in/{side}-{bits}.tif", scaled)
    write(tmp_path / "in/rgb.bmp", np.dstack([OCTA.pixels] * 3))
    write(tmp_path / "in/padded.png", np.pad(OCTA.pixels, ((9, 60), (30, 2)), constant_values=255))
    table = predict("faz", tmp_path / "in", tmp_path / "out", field_mm=3).table
    assert len(table) == 11 and table.area_mm2.max() < 1.02 * table.area_mm2.min() and set(table.flag) == {""}
    assert Image.open(tmp_path / "out/masks/padded.png").size == (288, 325)


def test_an_overlay_shows_the_scan_and_its_outline(tmp_path):
    predict("faz", write(tmp_path / "a.png", OCTA.pixels), tmp_path / "out", field_mm=3)
    wanted = picture(OCTA.pixels, class_outlines(read_mask(tmp_path / "out/masks/a.png") > 0, ["FAZ"]))
    shown = np.array(Image.open(tmp_path / "out/overlays/a.png").convert("RGB"), int)
    assert abs(shown - wanted).max() <= 1 and (shown[..., 0] != shown[..., 2]).any()


def test_flags_and_pixels_for_want_of_a_spacing(tmp_path):
    write(tmp_path / "in/blank.png", np.zeros((200, 200), np.uint8))
    write(tmp_path / "in/b-scan.png", fluid_phantom(1, 3).cases[0].read().pixels)
    write(tmp_path / "in/cut.png", OCTA.pixels[:, round(np.argwhere(OCTA.mask)[:, 1].mean()) - 15 :])
    table = predict("faz", tmp_path / "in", tmp_path / "out").table.set_index("case")
    assert not any("mm" in column for column in table) and np.isnan(table.area_px["blank"])
    assert (table.flag["blank"], table.flag["cut"]) == ("no FAZ; unlike OCTA", "cut by the border")
    assert "unlike OCTA" in table.flag["b-scan"]
    assert (
        "square fields" in predict("faz", tmp_path / "in/cut.png", tmp_path / "other", field_mm=3).problems[0]
    )


def test_real_angiograms_pass_the_screen_and_other_pictures_do_not(real):
    for name, expected in {"socta": True, "chase": False, "unal": False}.items():
        real(name)
        assert {resembles_octa(case.read().pixels) for case in load(name).cases[1::14]} == {expected}


def test_names_never_collide_and_inputs_are_never_replaced(tmp_path):
    for name in ("a/x.png", "a/x.tif", "a/x-2.png", "b/X.png"):
        write(tmp_path / name, OCTA.pixels)
    for _ in range(2):  # the second time, the first one's pictures lie among the inputs
        table = predict(
            "faz", [tmp_path / "a", tmp_path / "b", tmp_path / "a/x.png"], tmp_path / "a/out"
        ).table
        assert (
            sorted(table.case) == ["X-4", "x", "x-2", "x-3"]
            and len(list(tmp_path.glob("a/out/masks/*"))) == 4
        )
    with pytest.raises(OctlibError, match="is an input"):
        predict("faz", tmp_path / "a/out/masks/x.png", tmp_path / "a/out")
    with pytest.raises(OctlibError, match="is a file"):
        predict("faz", tmp_path / "a", tmp_path / "b/X.png")
    with pytest.raises(OctlibError, match="masks exists"):
        predict("faz", write_discs(tmp_path / "study", 1) / "images", tmp_path / "study")


@pytest.mark.parametrize("preprocessing", [Flatten(32), Layout(32, "none", "2.5D", 16)])
def test_a_volume_gets_a_mask_on_its_grid_and_volumes_in_mm3(tmp_path, preprocessing):
    inputs = 3 if isinstance(preprocessing, Layout) else 1
    model = untrained(tmp_path / "model", partial(NETWORK, inputs=inputs, outputs=4), preprocessing)
    pixels = volume_phantom(1, (3, 48, 40)).cases[0].read().pixels
    write_metaimage(tmp_path / "in/a.mhd", pixels)
    np.save(tmp_path / "in/b.npy", pixels)
    table = predict(model, tmp_path / "in", tmp_path / "out").table.set_index(["case", "label"])
    mask = nibabel.load(tmp_path / "out/masks/a.nii.gz")
    counts = np.bincount(np.ravel(mask.dataobj), minlength=4)[1:]
    assert mask.shape == (40, 48, 3) and counts.any() and table.volume_mm3["b"].isna().all()
    assert table.volume_px["b"].sum() == np.count_nonzero(
        nibabel.load(tmp_path / "out/masks/b.nii.gz").dataobj
    )
    assert table.volume_mm3["a"].tolist() == pytest.approx(
        counts * np.prod(mask.header.get_zooms()), rel=1e-5
    )
    assert np.array_equal(nibabel.load(tmp_path / "out/scans/b.nii.gz").dataobj, pixels.T)


def test_a_classifier_takes_each_folder_of_slices_as_a_volume(tmp_path):
    train_grid([diagnosis_job()], lambda _: None).one().save(tmp_path / "model", "fixed epochs")
    for index in (50, 51):
        for number, image in enumerate(striped_volume(index).pixels):
            write(tmp_path / f"in/{index}/{number}.png", image)
    table = predict(tmp_path / "model", tmp_path / "in", tmp_path / "out").table
    assert table[["case", "slices", "diagnosis"]].to_numpy().tolist() == [["50", 3, "a"], ["51", 4, "b"]]


@pytest.mark.parametrize(
    ("build", "preprocessing"),
    [
        (partial(LWBNAUNet, width=8, outputs=4), Resize(32)),
        (partial(unet3plus, width=2), Flatten(32)),
        (partial(swin_unetr, features=12, light=True), Flatten(64)),
        (partial(SegNet, widths=(4, 4), inputs=3), Layout(32, mode="2.5D")),
        (partial(DeepLabV3Plus, width=16, shrink=16, outputs=4, encoder="xception"), Layout(32)),
        (partial(NETWORK, dims=3, outputs=4), Layout(32, mode="3D", patch=16)),
    ],
)
def test_every_kind_of_segmenter_exports(tmp_path, build, preprocessing):
    model = saved.load(untrained(tmp_path / "model", build, preprocessing))
    export(str(tmp_path / "model"), tmp_path / "model.onnx")
    images = torch.randn(3, *model.input_shape())
    (theirs,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"images": images.numpy()})
    assert theirs == pytest.approx(model.network.eval()(images).detach().numpy(), abs=1e-3, rel=1e-3)


def test_int8_keeps_the_masks(tmp_path):
    job = disc_job(epochs=12)
    run = train_grid([replace(job, build=partial(NETWORK, dropout=0))], lambda _: None).one()
    run.save(tmp_path / "model", "fixed epochs")
    said = export(str(tmp_path / "model"), tmp_path / "small.onnx", int8=write_discs(tmp_path / "scans", 8))
    assert (
        float(said.rstrip(".").split()[-1]) > 0.97
        and b"QLinearConv" in (tmp_path / "small.onnx").read_bytes()
    )
