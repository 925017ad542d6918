"""What a job learns from."""

from dataclasses import dataclass
from functools import cached_property

from torch import nn

from octlib.data.splits import Split
from octlib.inference.predictor import Predictor
from octlib.inference.sliding import segmenter_for
from octlib.prepare.view import Preprocessing
from octlib.training.examples import Examples, segmentation_examples
from octlib.training.windows import Windows


@dataclass(frozen=True)
class Task:
    """A split and its preprocessing. Jobs that share a task share its prepared examples.

    With `window`, training sees squares of that side, mostly around lesions, in place of whole images.
    """

    split: Split
    preprocessing: Preprocessing
    window: int | None = None

    @cached_property
    def examples(self) -> tuple[Examples, Examples]:
        train = segmentation_examples(self.split.train, self.preprocessing)
        validation = segmentation_examples(self.split.validation, self.preprocessing)
        return Windows(train, self.window) if self.window else train, validation

    def example_shape(self) -> tuple[int, ...]:
        """Of the largest training example, as the network gets it."""
        return 1, *[self.window or self.preprocessing.size] * 2

    def predictor(self, network: nn.Module) -> Predictor:
        return segmenter_for(network, self.preprocessing, self.split.train.classes)
