"""A small `model.json` cannot take all memory or time, and the papers' own models are within the limits."""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from octlib.inference.limits import build_within_limits, check_arguments
from octlib.models.deeplab import DeepLabV3Plus
from octlib.models.unet import UNet
from octlib.papers.lwbna.network import variants
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.segnet import SegNet
from octlib.papers.swin_unetr.fast_unet3plus import unet3plus
from octlib.papers.swin_unetr.flatten import Flatten
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.vlfat.fusion import late_fusion
from octlib.papers.vlfat.slices import SliceStack
from octlib.papers.vlfat.vivit import FactorisedViViT
from octlib.prepare.view import Resize

RELEASED = Path(__file__).parent / "released"
LARGER = "far larger network"
GIANTS = [
    ("network", "UNet", {"encoder": [4096] * 4}, LARGER),
    ("network", "UNet", {"bottleneck": 10**9}, "'bottleneck' outside"),
    ("network", "UNet", {"encoder": [1] * 30, "bottleneck": 1}, "over 8 levels"),
    ("network", "SegNet", {"widths": [1] * 100_000}, "over 8 levels"),
    ("network", "LWBNAUNet", {"width": 1, "steps": 4096}, LARGER),
    ("network", "UNet3Plus", {"width": 4096}, LARGER),
    ("network", "DeepLabV3Plus", {"width": 4096}, LARGER),
    ("network", "swin_unetr", {"features": 4092}, LARGER),
    ("network", "late_fusion", {"classes": 2, "width": 16, "encoder_depth": 4096}, LARGER),
    ("network", "late_fusion", {"classes": 2, "size": 2048, "width": 4096}, "voxels"),
    ("network", "late_fusion", {"classes": 2, "size": 4096, "patch": [1, 1]}, "outside 1 to 2048"),
    ("network", "late_fusion", {"classes": 2, "patch": [1, 1]}, "patches"),
    ("network", "FactorisedViViT", {"classes": 2, "slices": 4096, "patch": [224, 224]}, "voxels"),
    ("preprocessing", "Resize", {"size": 10**5}, "'size' outside"),
    ("preprocessing", "Resize", {"size": 2048, "field_mm": [1e-3, 1e-3]}, "pixels finer"),
    ("preprocessing", "Flatten", {"size": 4096}, "outside 1 to 2048"),
    ("preprocessing", "Layout", {"size": 4096, "patch": 1}, "outside 1 to 2048"),
    ("preprocessing", "Layout", {"size": 2048, "patch": 1}, "patches"),
    ("preprocessing", "Layout", {"size": 512, "patch": 16, "overlap": 0.9}, "patches"),
    ("preprocessing", "Layout", {"size": 16, "closing": 4096}, "closing"),
    ("preprocessing", "SliceStack", {"size": 4000}, "outside 1 to 2048"),
]
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from octlib.apply.predict import predict
from octlib.errors import OctlibError
scans, *models = sys.argv[1:]
for model in models:
    try:
        said = f"{predict(model, scans, model + '/out', field_mm=3).table.slices[0]} slices"
    except OctlibError as error:
        said = str(error)
    print(json.dumps(said))
"""


def described(folder, released, change):
    shutil.copytree(RELEASED / released, folder)
    description = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(description | change))
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_giant_descriptions_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    folders = [
        described(tmp_path / str(number), "model-1", {part: {"name": name, "arguments": arguments}})
        for number, (part, name, arguments, _) in enumerate(GIANTS)
    ]
    greedy = described(tmp_path / "greedy", "model-2", {"slices": 10**12})
    words = [sys.executable, "-c", CAPPED, RELEASED / "predictions-1/inputs/od.png", *folders, greedy]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    *refusals, drawn = map(json.loads, done.stdout.splitlines())
    for refusal, (*_, cause) in zip(refusals, GIANTS, strict=True):
        assert cause in refusal
    assert drawn == "1 slices"  # a classifier draws no more slices than a scan has


@pytest.mark.parametrize(
    "build",
    [
        *variants().values(),
        partial(DeepLabV3Plus),
        partial(DeepLabV3Plus, encoder="xception"),
        partial(UNet, encoder=[64, 128, 256, 512, 512], bottleneck=1024),
        partial(UNet, encoder=[32, 64, 128], bottleneck=256, dims=3),
        partial(SegNet),
        partial(unet3plus, deep_supervision=True),
        partial(swin_unetr, features=24),
        partial(late_fusion, classes=9),
        partial(late_fusion, classes=9, encoder="ResNet18", aggregator="max"),
        partial(FactorisedViViT, classes=9),
    ],
)
def test_a_full_size_network_is_within_the_limits(tmp_path, build):
    with torch.device("meta"):
        weights = build().state_dict()
        with (tmp_path / "weights.safetensors").open("wb") as file:
            file.truncate(sum(tensor.nbytes for tensor in weights.values()))
        assert build_within_limits(build, tmp_path).state_dict().keys() == weights.keys()


def test_the_papers_preprocessing_is_within_the_limits(tmp_path):
    for build in (
        partial(Resize, size=320, field_mm=(2.4, 2.4)),
        partial(Flatten, size=224),
        partial(Layout, size=572, patch=128, overlap=0.9, closing=20),
        partial(SliceStack, size=224),
    ):
        assert check_arguments(build, tmp_path) is None
