"""A notebook's parameters, as its cells have last set them."""

import ast
from collections.abc import Callable
from os import PathLike
from types import SimpleNamespace
from typing import Any

from octlib.errors import OctlibError, unknown
from octlib.workflow.settings import Checked

PLACE = ("profile", "data", "out")
"""The parameters that decide which folder the results go to."""
_INJECTED = "# Parameters\n"  # how papermill begins its cell


class Parameters:
    """The notebook's `cfg`: each setting is an attribute, which follows the parameters cell when it is rerun.

    A parameter that is None has the profile's value.
    """

    def __init__(
        self, kind: type[Checked], namespace: dict[str, Any], on_read: Callable[[str, Any], None]
    ) -> None:
        self._kind = kind
        self._namespace = namespace
        self._on_read = on_read
        self._known = {*PLACE, *kind.model_fields}
        self._given = {name: namespace[name] for name in self._known if name in namespace}
        for source in namespace.get("In", ()):
            self.after_cell(source)

    def after_cell(self, source: str) -> None:
        """Take the values of the parameters cell, of papermill's, or of one that only sets parameters."""
        try:
            statements = ast.parse(source).body
        except SyntaxError:
            return
        targets = [target for line in statements if isinstance(line, ast.Assign) for target in line.targets]
        names = {target.id for target in targets if isinstance(target, ast.Name)}
        injected = source.startswith(_INJECTED)
        if names >= set(PLACE) and not injected:
            self._given = {}
        elif not (injected or (len(names) == len(statements) and names <= self._known)):
            return
        self._given |= {name: self._namespace.get(name) for name in names}

    def overrides(self) -> dict[str, Any]:
        for name in self._given.keys() - self._known:
            raise unknown("parameter", name, self._known)
        return {name: value for name, value in self._given.items() if name not in PLACE and value is not None}

    def settings(self) -> Checked:
        return self._kind.checked(self.now("profile"), self.overrides())

    def now(self, name: str) -> Any:
        """A parameter's value, without noting that it was used."""
        if name not in PLACE:
            return getattr(self.settings(), name)
        value = self._given.get(name)
        if not (isinstance(value, str | PathLike) and str(value)):
            raise OctlibError(f"Parameter '{name}' is {value!r}. It must be text, in quotes.")
        return str(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self.now(name)
        if name in self._known:
            self._on_read(name, value)
        return value

    def __repr__(self) -> str:
        return repr(self.settings())

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A class in a cell may use `cfg`. Workers and cache keys then get the values alone."""
        return SimpleNamespace(**dict(self.settings())).__reduce__()
