"""Getting arrays onto a device without making it wait."""

import numpy as np
import torch
from torch import Tensor


def moved(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """On that device, with real numbers as float32.

    A copy to CUDA goes through pinned memory, so the CPU can prepare the next batch while the GPU works.
    """
    tensor = torch.as_tensor(values)
    if tensor.is_floating_point():
        tensor = tensor.float()
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
