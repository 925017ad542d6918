"""Typed parameters. A field's default is the paper's value; the other profiles override some."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from octlib.errors import OctlibError, unknown

if TYPE_CHECKING:
    import pandas as pd

PROFILES = ("quick", "standard", "paper")


def _split(value: Any) -> Any:
    """papermill hands over a list as text, and a list of one as a number."""
    if isinstance(value, str):
        return re.findall(r"[^\s,\[\]()'\"]+", value)
    return value if isinstance(value, list | tuple) else [value]


Listed = BeforeValidator(_split)
Count = Annotated[int, Field(ge=1, le=1_000_000)]
CountOrOff = Annotated[int, Field(ge=0, le=1_000_000)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Seeds = Annotated[int, Field(ge=1, le=100)]
Betas = Annotated[tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]], Listed]
Share = Annotated[float, Field(gt=0, lt=0.5)]


class Checked(BaseModel):
    """A notebook's parameters. Each field's docstring is the only description of it."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)
    profiles: ClassVar[dict[str, dict[str, Any]]] = {}

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        items = value if isinstance(value, list | tuple) else [value]
        is_switch = cls.model_fields[str(info.field_name)].annotation is bool
        if any(isinstance(item, bool) for item in items) and not is_switch:
            raise ValueError("it is not a switch, so it takes no True or False")
        return value

    @classmethod
    def checked(cls, profile: str, overrides: Mapping[str, Any]) -> Self:
        """A profile with overrides, which may be text. Every name and value must be valid."""
        if profile not in PROFILES:
            raise unknown("profile", str(profile), PROFILES)
        for name in overrides.keys() - cls.model_fields.keys():
            raise unknown("parameter", name, cls.model_fields)
        try:
            return cls(**{**cls.profiles.get(profile, {}), **overrides})
        except ValidationError as error:
            problems = (f"Parameter '{e['loc'][0]}' is {e['input']!r}: {e['msg']}." for e in error.errors())
            raise OctlibError("\n".join(problems)) from None

    def differences(self, profile: str) -> dict[str, Any]:
        """The parameters whose values are not that profile's. The executor changes no result."""
        theirs = self.checked(profile, {}).model_dump(mode="json")
        ours = self.model_dump(mode="json", exclude={"executor"})
        return {name: value for name, value in ours.items() if value != theirs[name]}

    def check_device(self, profile: str) -> None:
        """Stop if this machine cannot run that profile."""

    def source(self, data: str) -> str:
        """The data that results are filed under, when this is the `data` parameter."""
        return data

    def rehearsal(self, phantom: bool) -> tuple[dict[str, Any], float]:
        """Overrides that spare a dry run needless work, and how many times longer the real epochs are."""
        return {}, 1

    def table(self) -> "pd.DataFrame":
        """Every parameter with its value, the paper's, and its meaning."""
        import pandas as pd

        paper = self.checked("paper", {}).model_dump(mode="json")
        rows = [
            (name, str(value), str(paper[name]), type(self).model_fields[name].description)
            for name, value in self.model_dump(mode="json").items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "here", "paper", "meaning"]).set_index("parameter")

    def departures(self) -> "pd.DataFrame":
        """Where these settings differ from the paper's."""
        return self.table().loc[list(self.differences("paper")), ["here", "paper"]]


class Settings(Checked):
    """The parameters of a notebook that trains."""

    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds the trainings. The split stays the same."""
    executor: Literal["pool", "serial", "gpus", "slurm"] = "pool"
    """Train the grid in a pool of workers, in this process, in one process a GPU, or as a SLURM array."""

    def check_device(self, profile: str) -> None:
        """A cluster's login node needs no GPU of its own."""
        if profile == "paper" and self.executor != "slurm":
            from octlib.inference.device import require_gpu

            require_gpu("The profile 'paper'")
