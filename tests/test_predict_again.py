"""`predict` into a folder that has been used: nothing is lost, and no row is stale."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from safetensors.numpy import load_file, save_file
from test_exports import dicom
from toys import write_metaimage
from typer.testing import CliRunner

from octlib.apply.export import export
from octlib.apply.masks import CaseFiles
from octlib.apply.predict import predict
from octlib.data.phantoms.octa import draw_octa
from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.owned import Keeper

RELEASED = Path(__file__).parent / "released"
SIDE = 128
PIXEL_MM2 = (3 / SIDE) ** 2
SQUARE = np.pad(np.full((20, 20), 255, np.uint8), 54)


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("anna/od.png", angiogram(3))
    save("ben/od.png", angiogram(4))


@cache
def angiogram(seed):
    return cv2.resize(draw_octa(seed).pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def save(path, picture):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path)
    return Path(path).read_bytes()


def run(inputs="anna", out="out", model="faz", field_mm=3, **options):
    found = predict(model, inputs, out, field_mm=field_mm, **options)
    assert found.problems == []
    return found.table.set_index("case")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def painted(colour, mode="RGB"):
    picture = Image.new(mode, SQUARE.shape)
    picture.paste(colour, mask=Image.fromarray(SQUARE))
    return picture


def b_scan_model():
    folder = shutil.copytree(RELEASED / "model-1", Path("b-scan-model"))
    description = json.loads((folder / "model.json").read_text())
    description["preprocessing"] = {"name": "Flatten", "arguments": {"size": 32}}
    (folder / "model.json").write_text(json.dumps(description))
    return folder


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("od.png", SQUARE),
        ("od.png", SQUARE // 255),
        ("od.png", SQUARE > 0),
        ("od.png", SQUARE.astype(np.uint16) * 257),
        ("od.png", painted((255, 0, 0))),
        ("od.png", painted((0, 0, 255, 128), "RGBA")),
        ("od.png", cv2.GaussianBlur(SQUARE, (3, 3), 0.5)),
        ("od.tif", SQUARE),
    ],
)
def test_a_corrected_mask_is_kept_measured_and_marked(name, picture):
    run()
    correction = save(f"out/masks/{name}", picture)
    for _ in range(2):
        table = run()
        assert Path("out/masks", name).read_bytes() == correction
        assert table.area_mm2["od"] == pytest.approx(400 * PIXEL_MM2)
        assert table.flag["od"] == "edited"


def test_a_correction_counts_whole_even_when_another_folder_is_given():
    run()
    islands = SQUARE.copy()
    islands[10:15, 10:15] = 255
    save("out/masks/od.png", islands)
    table = run("ben")
    assert table.area_mm2["od"] == pytest.approx(425 * PIXEL_MM2)
    assert table.flag.tolist() == ["edited; not one region", ""]


def test_a_correction_of_the_wrong_size_is_a_problem_and_deleting_it_draws_the_mask_again():
    before = run()
    correction = save("out/masks/od.png", SQUARE[:100])
    found = predict("faz", "anna", "out", field_mm=3)
    assert "od.png has the shape (100, 128)" in found.problems[0]
    assert found.table.flag.tolist() == ["outdated"]
    assert Path("out/masks/od.png").read_bytes() == correction
    Path("out/masks/od.png").unlink()
    assert run().equals(before)
    assert Path("out/masks/od.png").exists() and not Path("out/problems.csv").exists()


@pytest.mark.parametrize(
    ("source", "spacing"), [("cube.nii.gz", "0.1x0.004x0.05"), ("cube.npy", "0.05x0.004x0.1")]
)
def test_a_volumes_mask_corrected_with_another_tool(source, spacing):
    pixels = np.random.default_rng(0).integers(0, 200, (3, 48, 40), np.uint8)
    np.save("cube.npy", pixels)
    nibabel.save(nibabel.Nifti1Image(pixels.T, np.diag([0.05, 0.004, 0.1, 1])), "cube.nii.gz")
    options = {"model": b_scan_model(), "field_mm": None, "spacing_mm": spacing}
    assert run(source, **options).index.tolist() == ["cube"]
    path = Path("out/masks/cube.nii.gz")
    labels = np.zeros((40, 48, 3), np.float32)
    labels[5:15, 20:30, 1] = 1
    nibabel.save(nibabel.Nifti1Image(labels, nibabel.load(path).affine), path)
    correction = path.read_bytes()
    table = run(source, **options)
    assert path.read_bytes() == correction
    assert table.volume_mm3["cube"] == pytest.approx(100 * 0.05 * 0.004 * 0.1)
    assert table.flag["cube"] == "edited; unlike a B-scan"


def test_a_correction_with_imagejs_inverting_palette_counts_what_was_traced():
    run()
    shown_black_on_white = Image.fromarray(SQUARE)
    shown_black_on_white.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    save("out/masks/od.png", shown_black_on_white)
    assert run().area_mm2["od"] == pytest.approx(400 * PIXEL_MM2)
    Path("out/masks/od.png").unlink()
    tifffile.imwrite("out/masks/od.tif", SQUARE, photometric="miniswhite")
    assert run().area_mm2["od"] == pytest.approx(400 * PIXEL_MM2)


def test_a_correction_whose_values_are_inverted_is_a_problem():
    run()
    correction = save("out/masks/od.png", 255 - SQUARE)
    found = predict("faz", "anna", "out", field_mm=3)
    assert "od.png marks its whole edge" in found.problems[0]
    assert found.table.flag.tolist() == ["outdated"]
    assert Path("out/masks/od.png").read_bytes() == correction


@pytest.mark.parametrize("source", ["cube.nii.gz", "cube.npy"])
@pytest.mark.parametrize("axes", [[[0, -1], [1, -1], [2, 1]], [[2, 1], [0, -1], [1, 1]]])
def test_a_reoriented_correction_lands_where_it_was_drawn(source, axes):
    """The cube's sides are equal and its slices finer than its A-scans, so only geometry can place it."""
    pixels = np.random.default_rng(0).integers(0, 200, (16, 16, 16), np.uint8)
    np.save("cube.npy", pixels)
    nibabel.save(nibabel.Nifti1Image(pixels.T, np.diag([0.1, 0.04, 0.2, 1])), "cube.nii.gz")
    predict(b_scan_model(), source, "out", spacing_mm="0.1x0.04x0.2")
    labels = np.zeros(pixels.shape, np.uint8)
    labels[2:4, 3:8, 5:12] = 1
    path = "out/masks/cube.nii.gz"
    nibabel.save(nibabel.Nifti1Image(labels.T, nibabel.load(path).affine).as_reoriented(np.array(axes)), path)
    files = CaseFiles(Keeper(Path("out")), "cube", Path(source))
    assert np.array_equal(files.read_mask(pixels.shape, ["disc"]), labels)


def test_a_row_size_alone_is_the_same_option_next_time():
    options = {"model": b_scan_model(), "field_mm": None, "spacing_mm": "0.0039xunknown"}
    assert run(**options).equals(run(**options)) and "area_px" in run(**options)


@pytest.mark.parametrize("across", [0.45, 0.002])
def test_a_b_scan_of_an_implausible_width_is_flagged(across):
    table = run(model=b_scan_model(), field_mm=None, spacing_mm=(0.004, across))
    assert table.flag.tolist() == ["implausible size; unlike a B-scan"]


@pytest.mark.parametrize(
    "resave", [lambda p: p, lambda p: p.convert("RGB"), lambda p: p.remap_palette([3, 0, 2])]
)
def test_classes_outlast_an_editors_palette(resave):
    classes = ("IRF", "SRF", "PED")
    mask = np.tile(np.uint8([0, 2, 3, 0]), (4, 1))
    files = CaseFiles(Keeper(Path("out")), "a", Path("a.png"))
    files.write_mask(mask, Scan(mask), classes)
    save("out/masks/a.png", resave(Image.open("out/masks/a.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT)))
    assert np.array_equal(files.read_mask(mask.shape, classes), mask[:, ::-1])


def test_a_second_folder_joins_the_first_and_each_case_keeps_its_name(monkeypatch):
    annas = run()
    mask = Path("out/masks/od.png").read_bytes()
    both = run("ben")
    assert both.index.tolist() == ["od", "od-2"] and both.iloc[:1].equals(annas)
    assert Path("out/masks/od.png").read_bytes() == mask
    monkeypatch.chdir("ben")
    assert run(["od.png", "../anna"], "../out").equals(both)


def test_scans_that_moved_keep_their_cases_and_corrections():
    run(["anna", "ben"])
    save("out/masks/od-2.png", SQUARE)
    Path("anna").rename("first")
    Path("ben").rename("second")
    table = run(["second", "first"])
    assert table.flag.to_dict() == {"od": "", "od-2": "edited"}
    assert Path(table.file["od-2"]) == Path("second/od.png")


def test_a_scan_that_changed_is_outlined_anew_and_its_old_correction_is_kept():
    run()
    correction = save("out/masks/od.png", SQUARE)
    save("anna/od.png", angiogram(4))
    assert run().area_mm2["od"] == run("ben", "other").area_mm2["od"]
    assert Path("out/kept-1/masks/od.png").read_bytes() == correction


@pytest.mark.parametrize(
    "change", [{"field_mm": 24}, {"field_mm": 6}, {"field_mm": None}, {"model": RELEASED / "model-1"}]
)
def test_other_settings_are_refused_and_change_nothing(change):
    run()
    before = contents("out")
    with pytest.raises(OctlibError, match="--overwrite"):
        run(**change)
    assert contents("out") == before


def test_a_mistyped_option_costs_nothing_with_overwrite_or_in_a_new_folder():
    assert predict("faz", "anna", "out", field_mm=24).problems
    run()
    before = contents("out")
    with pytest.raises(OctlibError, match="24 x 24 mm"):
        run(field_mm=24, overwrite=True)
    assert contents("out") == before


def test_a_model_retrained_at_the_same_path_is_another_model():
    model = shutil.copytree(RELEASED / "model-1", Path("model"))
    run(model=model)
    weights = load_file(model / "weights.safetensors")
    save_file({name: np.array(2 * value) for name, value in weights.items()}, model / "weights.safetensors")
    with pytest.raises(OctlibError, match="another model"):
        run(model=model)


def test_overwrite_replaces_results_and_spares_corrections():
    save("anna/os.png", angiogram(4))
    run()
    correction = save("out/masks/od.png", SQUARE)
    table = run("ben", field_mm=4, overwrite=True)
    assert table.flag.to_dict() == {"od-2": ""} and not Path("out/masks/os.png").exists()
    table = run(field_mm=4)
    assert table.area_mm2["od"] == pytest.approx(400 * (4 / SIDE) ** 2) and table.flag["od"] == "edited"
    table = run(model=RELEASED / "model-1", overwrite=True)  # whose class is another
    assert "edited" not in table.flag["od"]
    assert Path("out/kept-1/masks/od.png").read_bytes() == correction


@pytest.mark.parametrize("text", ['{"accuracy": 0.9}', '{"format": 1}', "[1, 2]", "not JSON"])
def test_an_unrelated_marker_is_refused(text):
    save("study/images/od.png", angiogram(3))
    save("study/masks/od.png", SQUARE)
    Path("study/predictions.json").write_text(text)
    before = contents("study")
    with pytest.raises(OctlibError, match="not from `octlib predict`"):
        run("study", "study")
    with pytest.raises(OctlibError, match="not from `octlib predict`"):
        run("study", "study", overwrite=True)
    assert contents("study") == before


def test_an_unrelated_marker_hides_no_scans_and_kept_files_are_no_scans():
    save("anna/scans/os.png", angiogram(4))
    Path("anna/predictions.json").write_text("{}")
    assert run(out="anna/out").index.tolist() == ["od", "scans/os"]
    save("anna/out/kept-1/masks/od.png", SQUARE)
    found = predict("faz", "anna", "anna/out", field_mm=3)
    assert len(found.table) == 2 and found.skipped == [Path("anna/predictions.json")]


@pytest.mark.skipif(os.name == "nt", reason="needs links and long paths")
def test_a_link_loop_and_a_very_deep_folder_are_one_problem_each():
    Path("anna/again").symlink_to(".")
    Path("anna/ben").symlink_to("../ben")
    save(Path("anna", *["d"] * 80, "os.png"), angiogram(4))
    found = predict("faz", "anna", "out", field_mm=3)
    assert found.table.case.tolist() == ["ben/od", "od"]
    loop, depth = found.problems
    assert "in a loop" in loop and "64 deep" in depth
    assert pd.read_csv("out/problems.csv").problem.tolist() == found.problems


def test_a_dicom_series_is_one_scan_and_a_changed_slice_is_seen():
    def write_slice(index, seed):
        pixels = angiogram(seed)[:48]
        dicom(Path(f"in/eye/IM{index}"), pixels, ImagePositionPatient=[0, 0, 0.12 * index])

    for index in range(3):
        write_slice(index, 3)
    save("in/eye/preview.png", angiogram(4))
    options = {"model": b_scan_model(), "field_mm": None}
    table = run("in", **options)
    assert table.index.tolist() == ["eye", "eye/preview"] and table.volume_mm3["eye"] > 0
    assert nibabel.load("out/masks/eye.nii.gz").shape == (SIDE, 48, 3)
    write_slice(1, 4)
    assert run("in", **options).volume_mm3["eye"] != table.volume_mm3["eye"]


def test_files_that_belong_to_a_scan_are_no_scans_when_a_shell_names_them():
    write_metaimage(Path("in/a.mhd"), np.stack([angiogram(3)] * 2))
    assert run(sorted(Path("in").iterdir()), model=b_scan_model(), field_mm=None).index.tolist() == ["a"]


def test_a_table_that_a_person_changed_is_kept_each_time():
    run()
    for number in (1, 2):
        pd.read_csv("out/measurements.csv").assign(age=60 + number).to_csv("out/measurements.csv", sep=";")
        theirs = Path("out/measurements.csv").read_bytes()
        assert len(run("ben")) == 2
        assert Path(f"out/kept-{number}/measurements.csv").read_bytes() == theirs


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_keeps_its_rows_and_goes_on(stop):
    for index in range(40):
        save(f"many/{index}.png", np.roll(angiogram(3), index))
    script = "import signal, octlib.cli\nsignal.signal(2, signal.default_int_handler)\noctlib.cli.main()"
    words = [sys.executable, "-c", script, "predict", "faz", "many", "--field-mm", "3", "--out", "out"]
    with subprocess.Popen(words) as command:
        while command.poll() is None and not (
            Path("out/measurements.csv").exists() and Path("out/masks/12.png").exists()
        ):
            time.sleep(0.005)
        command.send_signal(getattr(signal, stop))
    assert 0 < len(pd.read_csv("out/measurements.csv")) < 40
    written = Path("out/masks/0.png").stat().st_mtime_ns
    table = run("many")
    assert table.index.tolist() == list(map(str, range(40))) and not table.flag.str.contains("edited").any()
    assert Path("out/masks/0.png").stat().st_mtime_ns == written
    assert len(list(Path("out/masks").iterdir())) == 40


def test_two_commands_at_once_keep_both_results():
    with ThreadPoolExecutor() as pool:
        list(pool.map(run, ["anna", "ben"]))
    assert sorted(pd.read_csv("out/measurements.csv").case) == ["od", "od-2"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_latin_1_names_are_measured_or_reported():
    save(os.fsdecode(b"anna/M\xfcller.png"), angiogram(4))
    Path(os.fsdecode(b"anna/Andr\xe9.png")).write_text("no picture")
    for _ in range(2):
        predict("faz", "anna", "out", field_mm=3)
        assert pd.read_csv("out/measurements.csv").case.tolist() == ["Müller", "od"]
        assert "André.png cannot be read" in pd.read_csv("out/problems.csv").problem.item()


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_a_latin_1_name_that_itk_cannot_take_costs_only_its_scan():
    Path(os.fsdecode(b"anna/M\xfcller.nii")).write_bytes(b"")
    words = [sys.executable, "-m", "octlib", "predict", "faz", "anna", "--out", "out"]
    assert subprocess.run(words).returncode == 1
    assert pd.read_csv("out/measurements.csv").case.tolist() == ["od"]
    assert "Müller.nii" in pd.read_csv("out/problems.csv").problem.item()


def test_a_deleted_table_comes_back_and_an_emptied_folder_starts_afresh():
    run()
    Path("out/measurements.csv").unlink()
    assert len(run("ben")) == 2
    for path in Path("out").glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert run("ben", field_mm=4).index.tolist() == ["od"]


def test_a_folder_of_format_1_opens_whole_and_goes_on():
    shutil.copytree(RELEASED / "predictions-1", "out")
    old = pd.read_csv("out/measurements.csv", dtype={"case": str}, index_col="case")
    old_table = Path("out/measurements.csv").read_bytes()
    correction = save("out/masks/007.png", SQUARE[16:-16, 16:-16])
    orphan = save("out/masks/earlier.png", SQUARE)
    with pytest.raises(OctlibError, match="--field-mm 3"):
        run(field_mm=6)
    table = run()
    assert table.area_mm2.drop("od-2").equals(old.area_mm2)
    assert table.flag.str.contains("earlier model").tolist() == [True, True, True, False]
    assert Path("out/kept-1/measurements.csv").read_bytes() == old_table
    table = run("out/inputs")
    assert table.flag.to_dict() == {"007": "edited", "od": "", "os": "", "od-2": ""}
    assert table.area_mm2["007"] == pytest.approx(400 * (3 / 96) ** 2)
    assert table.area_mm2["od"] == pytest.approx(old.area_mm2["od"], rel=0.15)
    assert table.area_mm2["os"] > 1.3 * old.area_mm2["os"]  # its black margin was taken for field
    assert Path("out/masks/007.png").read_bytes() == correction
    assert Path("out/masks/earlier.png").read_bytes() == orphan
    kept = {path.relative_to(path.parents[-3]).as_posix() for path in Path("out").glob("kept-*/**/*.*")}
    assert {"measurements.csv", "masks/os.png", "masks/od.png"} <= kept and "masks/007.png" not in kept


def test_overwriting_format_1_keeps_every_mask():
    shutil.copytree(RELEASED / "predictions-1", "out")
    masks = contents("out/masks")
    table = run("out/inputs", field_mm=4, overwrite=True)
    assert len(table) == 3 and not table.flag.str.contains("edited").any()
    assert set(contents("out/kept-1/masks").values()) == set(masks.values())


def test_five_thousand_scans_of_one_name_are_named_at_once():
    from octlib.apply.inputs import Input, unique_names

    scans = [Input("od", Path(f"{index}/od.png")) for index in range(5000)]
    began = time.process_time()
    names = [scan.name for scan in unique_names(scans, ["OD"])]
    assert time.process_time() - began < 0.5
    assert names == [f"od-{number}" for number in range(2, 5002)]


def test_export_takes_text_and_keeps_a_file_that_it_did_not_write():
    Path("model.onnx").write_text("mine")
    for _ in range(2):
        export(Path("faz"), "model.onnx")
    assert [path.read_text() for path in Path().glob("kept-*/*")] == ["mine"]


def test_load_model_opens_the_ready_model_and_folders():
    from octlib.apply.reader import load_model

    assert load_model("faz").classes == ("FAZ",)
    assert load_model(RELEASED / "model-1").classes == ("disc",)
    assert load_model(str(RELEASED / "model-2")).classes == ("a", "b")
    with pytest.raises(OctlibError, match="anna is not a model"):
        load_model("anna")


def test_a_classifiers_rows_join_too():
    for name in ("anna", "ben"):
        save(f"{name}/os.png", angiogram(5))
        table = run(name, model=RELEASED / "model-2", field_mm=None)
    assert table.slices.to_dict() == {"anna": 2, "ben": 2}


def test_the_recipe_needs_to_be_told_where_to_write(monkeypatch):
    from octlib.ready import recipe

    monkeypatch.setattr(recipe, "socta_split", pytest.fail)
    result = CliRunner().invoke(recipe.app, ["train"])
    assert result.exit_code == 2 and "--out" in result.output
