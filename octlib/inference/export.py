"""Networks as ONNX files, each checked against torch before it is kept."""

import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from octlib.analysis.overlap import mask_agreement
from octlib.errors import OctlibError
from octlib.files import atomic
from octlib.inference.logits import with_background
from octlib.inference.runtime import OnnxNetwork

TOLERANCE = 1e-3
"""The largest difference in a logit, as a share of the largest logit."""


def write_onnx(
    network: nn.Module,
    shape: Sequence[int],
    path: str | Path,
    any_size: bool = False,
    notes: Mapping[str, str] | None = None,
    trainable: bool = False,
) -> float:
    """Export for batches of `images` of this shape, and return how far its `logits` are from torch's.

    With `any_size`, the file also takes other heights and widths, if they need no padding. If `trainable`,
    it holds the network's weights under their own names, for `load_onnx_weights`.
    """
    network = copy.deepcopy(network).cpu().eval()
    random = torch.Generator().manual_seed(0)
    traced, other = (torch.randn(count, *shape, generator=random) for count in (1, 2))
    axes = {0: "batch"} | ({len(shape) - 1: "rows", len(shape): "columns"} if any_size else {})
    with atomic(Path(path)) as draft, warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # tracing warns of every size that it fixes
        try:
            torch.onnx.export(
                network,
                (traced,),
                draft,
                input_names=["images"],
                output_names=["logits"],
                dynamic_axes={"images": axes, "logits": axes},
                opset_version=18,
                dynamo=False,
                do_constant_folding=not trainable,
            )
            found = OnnxNetwork(draft)(other.numpy())
        except Exception as error:  # ONNX Runtime's errors share no other base
            cause = str(error).partition("\n")[0][:200]
            raise OctlibError(
                f"This network cannot be written as ONNX at the size {shape}: {cause}"
            ) from None
        model = onnx.load(draft)
        onnx.helper.set_model_props(model, dict(notes or {}))
        onnx.save(model, draft)
        expected = network(other).numpy()
        gap = float(np.abs(found - expected).max())
        if not gap <= TOLERANCE * max(1, np.abs(expected).max()):
            raise OctlibError(
                f"The ONNX form's logits differ from torch's by {gap:.2g}, so it was not written."
            )
    return gap


def load_onnx_weights(path: Path, network: nn.Module) -> None:
    """Give a network the weights of a `trainable` file."""
    graph = onnx.load_from_string(path.read_bytes()).graph
    stored = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:  # equal tensors are stored once
            stored[node.output[0]] = stored[node.input[0]]
    for name, weights in network.state_dict().items():
        if name in stored and stored[name].shape == weights.shape:
            weights.copy_(stored[name])
        elif weights.is_floating_point():
            raise OctlibError(f"{path} lacks the weights '{name}', so it cannot be trained further.")


def quantise(path: Path, images: Sequence[np.ndarray], least_dice: float = 0.95) -> float:
    """Turn an ONNX file's convolutions to 8 bits, in place, with ranges from these network inputs.

    Returns the Dice between its masks of them before and after. Under `least_dice`, the file stays as it was.
    """
    from onnxruntime import quantization

    feeds = iter([{"images": image[None]} for image in images])

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    def masks(file: Path) -> np.ndarray:
        run = OnnxNetwork(file)
        logits = torch.from_numpy(np.concatenate([run(image[None]) for image in images]))
        return with_background(logits).argmax(dim=1).numpy()

    nodes = onnx.load(path).graph.node
    head = [node.name for node in nodes if node.op_type == "Conv"][-1:]
    # In a transformer, the many small steps of attention are slower in 8 bits, and less exact.
    is_transformer = any(node.op_type == "LayerNormalization" for node in nodes)
    with atomic(path) as draft:
        logging.disable(logging.WARNING)  # it advises a pre-processing step that the export has made needless
        try:
            quantization.quantize_static(
                path,
                draft,
                Calibration(),
                quantization.QuantFormat.QOperator,
                op_types_to_quantize=["Conv"] if is_transformer else None,
                per_channel=True,
                reduce_range=True,  # 7-bit weights cannot overflow on processors without VNNI
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=head,
            )
        finally:
            logging.disable(logging.NOTSET)
        dice = mask_agreement(masks(path), masks(draft))
        if dice < least_dice:
            raise OctlibError(f"In 8 bits the masks agree only at Dice {dice:.3f}. Export without --int8.")
    return dice
