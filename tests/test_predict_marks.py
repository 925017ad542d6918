"""Exports with margins and crosshairs, and sizes that come of a wrong spacing."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from octlib.apply.predict import predict
from octlib.data.phantoms.octa import draw_octa

OCTA = draw_octa(3)
ROW, COLUMN = np.argwhere(OCTA.mask).mean(axis=0).astype(int)


def crossed(colour, width=1, reach=256):
    picture = Image.fromarray(OCTA.pixels).convert("RGB")
    pen = ImageDraw.Draw(picture)
    pen.line((COLUMN - reach, ROW, COLUMN + reach, ROW), colour, width)
    pen.line((COLUMN, ROW - reach, COLUMN, ROW + reach), colour, width)
    return picture


def padded(shade, widths=30, pixels=OCTA.pixels):
    return Image.fromarray(np.pad(pixels, widths, constant_values=shade))


def captioned():
    picture = padded(0, ((24, 50), (12, 12)))
    ImageDraw.Draw(picture).text((12, 6), "Angiography 3x3 mm  Superficial  OD 2024-01-01", 255)
    return picture


def measured(picture, path, **options):
    picture.save(path, quality=85)
    found = predict("faz", path, path.with_suffix(""), **options)
    assert found.problems == []
    return found.table.iloc[0]


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("cyan.png", crossed("cyan")),
        ("thick.png", crossed("yellow", width=2)),
        ("short.png", crossed("lime", width=2, reach=40)),
        ("white.png", crossed("white")),
        ("cyan.jpg", crossed("cyan")),
        ("black.png", padded(0)),
        ("grey.png", padded(90, ((5, 70), (41, 9)))),
        ("white.jpg", padded(255, ((13, 21), (27, 3)))),
        ("framed.png", padded(0, pixels=np.pad(OCTA.pixels, 2, constant_values=255))),
        ("caption.png", captioned()),
    ],
)
def test_marks_leave_the_area_alone(tmp_path, name, picture):
    plain = measured(Image.fromarray(OCTA.pixels), tmp_path / "plain.png", field_mm=3)
    marked = measured(picture, tmp_path / name, field_mm=3)
    assert marked.area_mm2 == pytest.approx(plain.area_mm2, rel=0.03)
    assert marked.flag == ""


def test_a_strip_of_lost_signal_is_part_of_the_field(tmp_path):
    plain = measured(Image.fromarray(OCTA.pixels), tmp_path / "plain.png", field_mm=3)
    blink = measured(padded(0, ((0, 16), (0, 0)), OCTA.pixels[:-16]), tmp_path / "blink.png", field_mm=3)
    assert blink.area_mm2 == pytest.approx(plain.area_mm2, rel=0.03)


@pytest.mark.parametrize("size", [{"field_mm": 8}, {"field_mm": 1}, {"spacing_mm": 25.4 / 600}])
def test_an_implausible_faz_is_flagged(tmp_path, size):
    assert "implausible size" in measured(Image.fromarray(OCTA.pixels), tmp_path / "a.png", **size).flag
