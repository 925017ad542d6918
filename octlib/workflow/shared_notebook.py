"""An executed notebook, made small enough to open on a code host, and free of this machine's paths."""

import base64
import io
from pathlib import Path

from PIL import Image

from octlib.workflow.progress import as_last_shown

_WIDEST = 1100


def _smaller(png: str) -> str:
    """In 128 colours, which plots and grey scans bear well."""
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    image.thumbnail((_WIDEST, image.height), Image.Resampling.LANCZOS)
    file = io.BytesIO()
    image.quantize(128, Image.Quantize.FASTOCTREE).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def write_shared(source: Path, destination: Path) -> None:
    """Leaves out the injected parameters, warnings, and what the last cell prints: all may name folders."""
    import nbformat  # slow to import, and no kernel needs it

    notebook = nbformat.read(source, 4)
    notebook.metadata.pop("papermill", None)
    notebook.cells = [
        cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())
    ]
    notebook.cells[-1].outputs = []
    for cell in notebook.cells:
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.get("outputs", ()):
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = _smaller(output.data["image/png"])
            if "text" in output:
                output.text = as_last_shown(output.text)
    nbformat.write(notebook, destination)
