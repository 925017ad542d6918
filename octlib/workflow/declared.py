"""The trainings that a notebook declares, found by running its first cells without Jupyter."""

import io
import json
import tempfile
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from octlib.errors import OctlibError


def declared(notebook: Path, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The notebook's variables after its cell tagged `plan`, which defines `jobs` and may define `trials`.

    Trials are the trainings that come first: the candidates of a search, or pre-trainings.
    """
    names: dict[str, Any] = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]:
            tags = cell["metadata"].get("tags", ())
            if cell["cell_type"] == "code":
                exec(compile("".join(cell["source"]), notebook.name, "exec"), names)
            if "parameters" in tags:
                names.update(parameters, out=scratch)
            if "plan" in tags:
                return names
    raise OctlibError(f"{notebook} has no cell tagged 'plan'. Tag the one that completes its list of jobs.")
