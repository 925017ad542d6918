"""Testing a network on squares of the size that it was trained on."""

from dataclasses import dataclass

from torch import Tensor

from octlib.inference.segmenter import BATCH, Segmenter


@dataclass(frozen=True)
class WindowedSegmenter(Segmenter):
    """It predicts in overlapping squares of side `window`, or on whole images if 0.

    Which tokens share one of Swin's windows depends on the size of its input, so a
    network that trained on squares would be another network on a whole image.
    """

    window: int = 0

    def __post_init__(self) -> None:
        side = self.preprocessing.size
        if self.window and not side / 32 <= self.window <= side:
            raise ValueError(
                "the window must lie between 1/32 of the input's side and all"
            )

    def input_shape(self) -> tuple[int, ...]:
        return (1, self.window, self.window) if self.window else super().input_shape()

    def logits(self, images: Tensor) -> Tensor:
        if not self.window:
            return super().logits(images)
        from monai.inferers.utils import sliding_window_inference

        blended = sliding_window_inference(
            images, self.window, BATCH, self.fast, overlap=0.25, mode="gaussian"
        )
        assert isinstance(blended, Tensor)
        return blended
