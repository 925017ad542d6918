"""ONNX files, run on the CPU without torch."""

from pathlib import Path

import numpy as np
import onnxruntime


class OnnxNetwork:
    """A batch of images to logits. It may be called from several threads at once."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.session.run(None, {"images": np.ascontiguousarray(images, np.float32)})[0]
