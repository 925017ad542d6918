"""Typed parameters. A field's default is the paper's value; the other profiles override some."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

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
Share = Annotated[float, Field(gt=0, lt=0.5)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)
    profiles: ClassVar[dict[str, dict[str, Any]]]

    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds the trainings. The split stays the same."""
    executor: Literal["serial", "gpus", "slurm"] = "serial"
    """Train the grid in this process, in one process a GPU, or as a SLURM array."""

    @classmethod
    def checked(cls, profile: str, overrides: Mapping[str, Any]) -> Self:
        """A profile with overrides, which may be text. Every name and value must be valid."""
        if profile not in PROFILES:
            raise unknown("profile", profile, PROFILES)
        for name in overrides.keys() - cls.model_fields.keys():
            raise unknown("parameter", name, cls.model_fields)
        try:
            return cls(**{**cls.profiles.get(profile, {}), **overrides})
        except ValidationError as error:
            problems = (f"Parameter '{e['loc'][0]}' is {e['input']!r}: {e['msg']}." for e in error.errors())
            raise OctlibError("\n".join(problems)) from None

    @classmethod
    def from_notebook(cls, names: Mapping[str, Any]) -> Self:
        """Read a notebook's parameters from its `globals()`. None stands for the profile's value."""
        return cls.checked(
            names["profile"], {n: names[n] for n in cls.model_fields if names.get(n) is not None}
        )

    def differences(self, profile: str) -> dict[str, Any]:
        """The parameters whose values are not that profile's. The executor changes no result."""
        theirs = self.checked(profile, {}).model_dump(mode="json")
        ours = self.model_dump(mode="json", exclude={"executor"})
        return {name: value for name, value in ours.items() if value != theirs[name]}

    def rehearsal(self) -> tuple[dict[str, Any], float]:
        """Overrides under which a dry run draws fewer phantoms, and how many times longer real epochs are."""
        return {}, 1

    def departures(self) -> "pd.DataFrame":
        """Where these settings differ from the paper's."""
        import pandas as pd

        fields = type(self).model_fields
        paper = self.checked("paper", {}).model_dump(mode="json")
        rows = [
            (n, str(paper[n]), str(v), fields[n].description) for n, v in self.differences("paper").items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "paper", "here", "meaning"])
