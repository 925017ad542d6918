"""A CUDA device made of fake tensors, which have a shape and a device but no values."""

from contextlib import contextmanager

import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
CUDA = torch.device("cuda")
INDEXING = aten.index.Tensor, aten.index_put.default, aten.index_put_.default


class Traffic(TorchDispatchMode):
    """Keeps work on the CPU real, and lists in `waits` what would make the CPU wait for the device.

    Whatever is read from the device is 1.
    """

    def __init__(self):
        super().__init__()
        self.waits = []
        self.pinned = None

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if operator is torch.ops.prim.device.default:
            return operator(*args)
        if operator is aten._fused_sgd_.default:  # it has no fake form
            return None
        from_device = any(tensor.is_cuda for tensor in tensors)
        target = kwargs.get("device")
        to_device = target.type == "cuda" if target else from_device
        if not to_device:
            with unset_fake_temporarily():
                return self.on_the_cpu(operator, args, kwargs, from_device)
        if operator is aten._local_scalar_dense.default:
            self.waits.append("a value is read")
            return 1
        if operator is aten._to_copy.default and not from_device:
            if not (args[0] is self.pinned and kwargs.get("non_blocking")):
                self.waits.append("a blocking copy to the device")
        elif operator in (*INDEXING, aten.copy_.default) and any(t.is_cpu and t.ndim for t in tensors):
            self.waits.append("a blocking copy to the device")
        return operator(*args, **kwargs)

    def on_the_cpu(self, operator, args, kwargs, from_device):
        if from_device:
            self.waits.append("a copy to the CPU")
            return torch.ones(args[0].shape, dtype=kwargs.get("dtype") or args[0].dtype)
        if operator is aten._pin_memory.default:
            self.pinned = args[0].clone()
            return self.pinned
        return operator(*args, **kwargs)


@contextmanager
def fake_cuda(monkeypatch, free_gb=16):
    """An Ampere card. Autograd's engine needs a real one, so `backward` only sets gradients of 0."""
    mode = FakeTensorMode(allow_non_fake_inputs=True)
    weights = []

    def move(network, device):
        """As `Module.to`, which cannot turn real parameters into fake ones."""
        for layer in network.modules():
            for name, weight in list(layer.named_parameters(recurse=False)):
                setattr(layer, name, nn.Parameter(weight.detach().to(device), weight.requires_grad))
            for name, buffer in list(layer.named_buffers(recurse=False)):
                setattr(layer, name, buffer.to(device))
        weights[:] = network.parameters()
        return network

    def backward(loss):
        assert loss.is_cuda and loss.requires_grad
        for weight in weights:
            weight.grad = torch.zeros_like(weight)

    monkeypatch.setenv("OCTLIB_DEVICE", "cuda")
    monkeypatch.setattr("octlib.inference.device._fault", lambda name: "")
    monkeypatch.setattr(nn.Module, "to", move)
    monkeypatch.setattr(torch.Tensor, "backward", backward)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (8, 0))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gb * 1e9, 16e9))
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    with mode, Traffic() as traffic:
        yield traffic
