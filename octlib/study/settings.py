"""The parameters of notebooks/study.ipynb."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from octlib.data.load import PHANTOM
from octlib.workflow.settings import Checked


def _at_commas(value: Any) -> Any:
    """A path may hold spaces."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


class StudySettings(Checked):
    """Every profile has the same values."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: str = "faz"
    """`faz`, `lesions`, or a model's folder."""
    predictions: str = ""
    """A folder from `octlib predict`, to use in place of measuring."""
    field_mm: Annotated[float, Field(ge=0, le=30)] = 0
    """The side of a square field, where the data gives no spacing."""
    spacing_mm: str = ""
    """Or a pixel's size, as in 0.0039x0.0117."""
    slices: bool = False
    """The pictures of each folder are one volume."""
    graders: Annotated[tuple[str, ...], BeforeValidator(_at_commas)] = ()
    """Other graders' tracings of the same scans: manifests or data folders, between commas."""
    reference: str = ""
    """The diagnosis that the others are compared with. By default, the normal one."""
    scans: Annotated[int, Field(ge=12, le=10_000)] = 48
    """Phantoms to draw."""

    def source(self, data: str) -> str:
        return self.predictions if self.predictions and data == PHANTOM else data
