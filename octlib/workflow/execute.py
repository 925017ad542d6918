"""Executing one notebook through papermill, in this interpreter."""

import os
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from tqdm import tqdm

from octlib.errors import OctlibError
from octlib.files import atomic
from octlib.workflow.progress import StatusReader

# glibc otherwise returns each large tensor to the system and faults it in again at the next step.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**29)}


class _ThisInterpreter(AsyncKernelManager):
    """Ignores the registered kernels, any of which may belong to another environment."""

    @property
    def kernel_spec(self) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=ERROR"]
        unset = {name: value for name, value in _ALLOCATOR.items() if name not in os.environ}
        return KernelSpec(argv=argv, language="python", env=unset | {"OCTLIB_BATCH": "1"})


def execute(source: Path, output: Path, parameters: dict[str, Any], only_tag: str | None = None) -> None:
    """Run a notebook, or its parameters and the cells with `only_tag`. `output` is kept even on failure."""
    notebook = nbformat.read(source, as_version=4)
    if not any("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells):
        raise OctlibError(f"{source} has no cell tagged 'parameters', so it would ignore yours. Tag one.")
    if only_tag:
        notebook.cells = [
            c for c in notebook.cells if {only_tag, "parameters"} & {*c.metadata.get("tags", ())}
        ]
    failure = None
    live = [notebook]  # papermill's working copy, which it saves only if the kernel survives
    with (
        atomic(output) as draft,
        tqdm(
            desc=source.stem,
            total=len(notebook.cells) + 1,
            bar_format="{desc}: cell {n}/{total} [{elapsed}]{postfix}",
            mininterval=0.2 if sys.stderr.isatty() else 15,
            miniters=0,
        ) as bar,
    ):

        def show(text: str, cells: int = 0) -> None:
            bar.set_postfix_str(text, refresh=False)
            bar.update(cells)

        nbformat.write(notebook, draft)
        try:
            papermill.execute_notebook(
                draft,
                draft,
                parameters,
                kernel_name="python3",
                language="python",
                kernel_manager_class=_ThisInterpreter,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=StatusReader(show),
                on_cell_start=lambda **_: show("", cells=1),
                on_notebook_start=lambda notebook: live.append(notebook),
                coalesce_streams=True,
                store_widget_state=False,
            )
        except papermill.PapermillExecutionError as error:
            failure = f"Cell {error.exec_count} failed. {error.ename}: {error.evalue}"
        except RuntimeError as error:
            nbformat.write(live[-1], draft)
            failure = f"The kernel stopped ({error}). If memory ran out, lower batch_size or image_size."
        except KeyboardInterrupt:
            nbformat.write(live[-1], draft)
            failure = "Interrupted. Run the same command again to go on from the last checkpoint."
    if failure:
        raise OctlibError(f"{failure}\nThe partly executed notebook is {output}")
