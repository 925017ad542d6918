"""The ready models through `predict`: lesions, volumes, uncertainty, flags and manifests."""

import json
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from toys import disc_job, write

from octlib import load, load_model, predict, read_scan
from octlib.analysis.overlap import mask_agreement
from octlib.analysis.quality import resembles_octa
from octlib.apply.volumes import layers
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.noise import blur
from octlib.data.phantoms.octa import draw_octa
from octlib.data.phantoms.scanner import SCANNERS, SPECTRALIS, b_scan, volume
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.inference.export import load_onnx_weights
from octlib.inference.outline import Outline, moments
from octlib.models.resnet_unet import ResNetUNet
from octlib.prepare.band import band
from octlib.ready.jobs import faz_network
from octlib.training.grid import train_grid
from octlib.workflow.tables import read_table

WET = 107  # an eye that the ready model was not trained on


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def slice_of(eye, fluid=True, scanner=SPECTRALIS):
    return b_scan(draw_eye(eye, fluid=fluid), scanner, scanner.shape[0] // 2, eye)[0]


@cache
def cube():
    return volume(draw_eye(WET), SPECTRALIS.sampling((13, 248, 256)), WET)


def test_uncertainty_is_its_formula_and_an_absent_class_is_certain():
    p = np.random.default_rng(0).uniform(0.11, 1, (2, 3, 8, 9)) * [[[[1]]], [[[0.01]]]]
    found = Outline(np.zeros((3, 8, 9)), moments(p))
    assert found.uncertainty() == pytest.approx([(p[0] * (1 - p[0])).sum() / p[0].sum(), 0], abs=1e-3)
    assert found.slice(1).uncertainty()[0] == pytest.approx((p[0, 1] * (1 - p[0, 1])).sum() / p[0, 1].sum())


@pytest.mark.parametrize(("name", "build"), [("faz", faz_network), ("lesions", partial(ResNetUNet, 5))])
def test_a_ready_models_file_holds_its_trainable_weights(name, build):
    model = load_model(name)
    network = build().eval()
    load_onnx_weights(model.weights, network)
    images = torch.randn(1, 1, 96, 160)
    assert network(images).detach().numpy() == pytest.approx(model.network(images.numpy()), abs=2e-3)
    assert model.weights.stat().st_size <= 15e6


@pytest.mark.parametrize("scanner", SCANNERS, ids=lambda scanner: scanner.name)
def test_lesions_are_found_in_each_vendors_phantom_and_not_in_a_healthy_one(scanner):
    wet, dry = slice_of(WET, True, scanner), slice_of(WET, False, scanner)
    found, none = load_model("lesions").masks([wet, dry])
    assert mask_agreement(found, wet.mask) > 0.7 and np.count_nonzero(none) < 100


def test_a_cropped_scan_with_no_spacing_is_seen_at_about_the_right_scale():
    scan = slice_of(WET, False)
    cropped = Scan(scan.pixels[band(scan).rows])
    assert len(cropped.pixels) < 250 and len(band(cropped).image) == pytest.approx(
        len(band(scan).image), rel=0.2
    )


def test_a_volume_gets_slices_a_map_and_thickness_without_torch():
    np.save("cube.npy", cube().pixels)
    script = "import sys, octlib.cli\nsys.modules.update(torch=None)\noctlib.cli.main()"
    words = [
        "predict",
        "lesions",
        "cube.npy",
        "--spacing-mm",
        "x".join(map(str, cube().spacing_mm)),
        "--out",
        "out",
    ]
    subprocess.run([sys.executable, "-c", script, *words], check=True)
    totals = read_table("out/measurements.csv").set_index("label")
    slices = read_table("out/slices.csv")
    assert totals.index.tolist() == ["IRF", "SRF", "PED", "SHRM"] and set(totals.flag) == {""}
    summed = slices.groupby("label").area_mm2.sum() * cube().spacing_mm[0]
    assert len(slices) == 13 * 4 and summed[totals.index].tolist() == pytest.approx(
        totals.volume_mm3.tolist(), rel=1e-4
    )
    assert totals.uncertainty.between(0, 1).all()
    shown = np.array(Image.open("out/maps/cube.png"), int)
    coloured = (
        cv2.resize(np.ptp(shown, axis=2).astype(np.uint8), (256, 13), interpolation=cv2.INTER_NEAREST_EXACT)
        > 0
    )
    assert mask_agreement(coloured, cube().mask.any(axis=1)) > 0.7

    thickness = read_table("out/thickness.csv")
    truth = 1000 * cube().spacing_mm[1] * np.diff(cube().boundaries, axis=0)[0]
    assert list(thickness) == ["case", "sector", "thickness_um"] and thickness.sector[:3].tolist() == [
        "central",
        "inner_first",
        "inner_right",
    ]
    assert thickness.thickness_um[0] == pytest.approx(truth[5:8, 112:144].mean(), rel=0.1)
    predict("lesions", "cube.npy", "out", spacing_mm=cube().spacing_mm, eye="right", first_slice="Inferior")
    named = read_table("out/thickness.csv")
    assert named.sector[1:3].tolist() == ["inner_inferior", "inner_nasal"] and named.thickness_um.equals(
        thickness.thickness_um
    )

    predict("lesions", "cube.npy", "out", overwrite=True)
    assert not Path("out/thickness.csv").exists() and "area_px" in read_table("out/slices.csv")


def test_bruchs_membrane_in_a_real_volume(real):
    folder = real("bonn")
    scan = read_scan(folder / "slices")
    lines = np.isin(read_scan(folder / "layers").pixels[::6], (127, 170))
    scan = Scan(scan.pixels[::6], (0.5364, 0.003872, 0.011182))
    model = load_model("lesions")
    outline = model.outline(scan)
    _, bruchs = layers(Scan(scan.pixels, scan.spacing_mm, outline.mask), model.classes, outline.boundaries)
    assert abs(bruchs - lines.argmax(axis=1))[lines.any(axis=1)].mean() < 3


def test_a_scan_of_the_wrong_kind_or_upside_down_is_flagged():
    write(Path("in/good.png"), slice_of(WET).pixels)
    write(Path("in/flipped.png"), slice_of(WET).pixels[::-1])
    write(Path("in/angiogram.png"), draw_octa(3).pixels)
    flags = predict("lesions", "in", "out").table.groupby("case").flag.first().to_dict()
    assert flags == {"good": "", "flipped": "upside down", "angiogram": "unlike a B-scan"}


def test_a_quick_or_phantom_model_is_flagged():
    trained = train_grid([disc_job()], lambda _: None).one()
    trained.save("quick-model", profile="quick", synthetic=True)
    trained.save("other", profile="standard")
    write(Path("a.png"), draw_octa(3).pixels)
    assert "quick model; phantom model" in predict("quick-model", "a.png", "one").table.flag[0]
    table = predict("other", "a.png", "two").table
    assert "model" not in table.flag[0] and 0 < table.uncertainty[0] < 1


@pytest.mark.parametrize(("field", "flagged"), [(3, False), (1.5, True), (6, True)])
def test_a_batch_with_the_wrong_field_is_flagged(field, flagged):
    for seed in range(6):
        write(Path(f"in/{seed}.png"), draw_octa(seed).pixels)
    table = predict("faz", "in", "out", field_mm=field).table.dropna(subset="area_mm2")
    assert set(table.flag.str.contains("check the field")) == {flagged}


def test_an_even_mesh_around_a_dark_zone_is_an_angiogram_and_noise_is_not():
    noise = np.random.default_rng(0).standard_normal((304, 304))
    mesh = np.exp(-np.square(blur(noise, 1.6) / 0.12))  # as in the deep plexus, which has no large vessels
    zone = blur(np.hypot(*(np.indices(mesh.shape) - 150)) > 38, 3)
    assert resembles_octa(mesh * zone + 0.05 * noise) and not resembles_octa(noise)


def test_a_manifest_carries_its_columns_along():
    for seed in range(3):
        write(Path(f"study/{seed}.png"), draw_octa(seed).pixels)
    rows = "case;image;group;diagnosis;spacing;eye\n"
    rows += "../a;0.png;007;ill;0.01171875;R\nb;1.png;007;well;;left\nc;2.png;8;;;third\n"
    Path("study/list.csv").write_text(rows)
    found = predict("faz", "study/list.csv", "out")
    table = read_table("out/measurements.csv").set_index("case")
    assert table[["group", "diagnosis", "eye"]].to_dict("split")["data"] == [
        ["007", "ill", "OD"],
        ["007", "well", "OS"],
    ]
    assert (
        table.area_mm2.notna().to_dict() == {"_/a": True, "b": False} and Path("out/masks/_/a.png").exists()
    )
    assert "'third' is not an eye" in found.problems[0]
    assert len(json.loads(Path("out/predictions.json").read_text())["weights"]) == 16

    write(Path("out/masks/_/a.png"), np.pad(np.full((16, 16), 255, np.uint8), 120))
    Path("study/list.csv").write_text(rows.replace("well", "fine"))
    again = predict("faz", "study/2.png", "out").table.set_index("case")
    assert again.area_mm2["_/a"] == pytest.approx(256 * 0.01171875**2) and again.group["_/a"] == "007"
    assert predict("faz", "study/list.csv", "out").table.set_index("case").diagnosis["b"] == "fine"
    with pytest.raises(OctlibError, match="a spacing already"):
        predict("faz", "study/list.csv", "other", field_mm=6)


def test_a_data_set_is_known_again_from_another_folder(tmp_path, monkeypatch):
    data = load("phantom")
    data = data.subset(data.cases[:2])
    first = predict("faz", data, tmp_path / "out").table
    monkeypatch.chdir(tmp_path / "out")
    pd.testing.assert_frame_equal(predict("faz", data, tmp_path / "out").table, first)
    assert first.diagnosis.tolist() == [case.diagnosis for case in data] and first.area_mm2.notna().all()
