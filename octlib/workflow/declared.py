"""The trainings that a notebook declares, found by running its first cells without a Jupyter kernel."""

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from octlib.errors import OctlibError


class _Shell(InteractiveShell):
    """Understands magics, and has no windows to show."""

    def enable_gui(self, gui: Any = None) -> None:
        """`%matplotlib` asks for an event loop, which nothing here needs."""


def declared(notebook: Path, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The notebook's variables after its cell tagged `plan`, which defines `jobs` and may define `trials`.

    Trials are the trainings that come first: the candidates of a search, or pre-trainings.
    """
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    if not any("plan" in cell["metadata"].get("tags", ()) for cell in cells):
        raise OctlibError(
            f"{notebook} has no cell tagged 'plan'. Tag the one that completes its list of jobs."
        )
    main = sys.modules["__main__"]
    shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
    try:
        with tempfile.TemporaryDirectory() as scratch, capture_output():
            values = {**parameters, "out": scratch}
            injected = "\n".join(["# Parameters", *(f"{name} = {value!r}" for name, value in values.items())])
            for cell in cells:
                tags = cell["metadata"].get("tags", ())
                if cell["cell_type"] == "code":
                    shell.run_cell("".join(cell["source"]), store_history=True).raise_error()
                if "parameters" in tags:
                    shell.run_cell(injected, store_history=True).raise_error()
                if "plan" in tags:
                    break
        return dict(shell.user_ns)
    finally:
        _Shell.clear_instance()
        sys.modules["__main__"] = main
