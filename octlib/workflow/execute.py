"""Executing one notebook through papermill, in this interpreter."""

import logging
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from tqdm import tqdm

from octlib.errors import OctlibError
from octlib.owned import Keeper
from octlib.pool import ENVIRONMENT, GC_THRESHOLD
from octlib.workflow.progress import StatusReader
from octlib.workflow.stored_runs import NOTEBOOK

UNFINISHED = "unfinished.ipynb"
_KERNEL = f"""
import gc, runpy
gc.set_threshold({GC_THRESHOLD})
runpy.run_module("ipykernel_launcher", run_name="__main__")
"""


def read_notebook(source: Path) -> Any:
    notebook = nbformat.read(source, as_version=4)
    if not any("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells):
        raise OctlibError(f"{source} has no cell tagged 'parameters', so it would ignore yours. Tag one.")
    return notebook


class Execution:
    """A notebook in a kernel of its own. One thread may `run` it, and another `stop` it.

    Args:
        folder: gets the executed notebook, even after a failure.
        environment: variables for the kernel.
    """

    def __init__(
        self, source: Path, folder: Path, parameters: dict[str, Any], environment: Mapping[str, str] = {}
    ) -> None:
        self.name = source.stem
        self.notebook = read_notebook(source)
        self.folder = folder
        self.parameters = parameters
        self.environment = ENVIRONMENT | {"OCTLIB_BATCH": "1", **environment}
        self.managers: list[Any] = []
        self.stopped = False

    def stop(self) -> None:
        """Kill the kernel and its workers. Trainings keep their checkpoints."""
        self.stopped = True
        for manager in self.managers:
            with suppress(psutil.Error, AttributeError):  # it has ended, or not yet begun
                kernel = psutil.Process(manager.provisioner.process.pid)
                for process in (*kernel.children(recursive=True), kernel):
                    process.kill()

    def run(self) -> None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            path = Path(scratch, NOTEBOOK)
            nbformat.write(self.notebook, path)
            failure = self._papermill(path)
            with Keeper(self.folder).writing(UNFINISHED if failure else NOTEBOOK) as draft:
                draft.write_bytes(path.read_bytes())
        if failure:
            raise OctlibError(
                f"{self.name}: {failure}\nThe partly executed notebook is {self.folder / UNFINISHED}"
            )

    def _manager(self, scratch: Path) -> type[AsyncKernelManager]:
        argv = [sys.executable, "-c", _KERNEL, "-f", "{connection_file}", "--log-level=CRITICAL"]
        spec = KernelSpec(argv=argv, language="python", env=self.environment | {"TMPDIR": str(scratch)})
        managers = self.managers

        class ThisInterpreter(AsyncKernelManager):
            """Ignores the registered kernels, any of which may belong to another environment."""

            @property
            def kernel_spec(self) -> KernelSpec:
                managers.append(self)
                return spec

        return ThisInterpreter

    def _papermill(self, path: Path) -> str | None:
        """Execute the file in place. Returns what went wrong, if anything."""
        logging.getLogger("papermill").setLevel(logging.ERROR)
        live = [self.notebook]  # papermill's working copy, which it saves only if the kernel survives
        bar = tqdm(
            desc=self.name,
            total=len(self.notebook.cells) + 1,
            bar_format="{desc}: cell {n}/{total} [{elapsed}]{postfix}"
            + ("" if sys.stderr.isatty() else "\n"),
            position=None if sys.stderr.isatty() else 0,
            mininterval=0.2 if sys.stderr.isatty() else 15,
            miniters=0,
            leave=False,
        )

        def show(text: str, cells: int = 0) -> None:
            bar.set_postfix_str(text, refresh=False)
            bar.update(cells)
            if self.stopped:
                self.stop()

        try:
            papermill.execute_notebook(
                path,
                path,
                self.parameters,
                kernel_name="python3",
                language="python",
                kernel_manager_class=self._manager(path.parent),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=StatusReader(show, lambda text: tqdm.write(f"{self.name}: {text}")),
                on_cell_start=lambda **_: show("", cells=1),
                on_notebook_start=lambda notebook: live.append(notebook),
                coalesce_streams=True,
                store_widget_state=False,
                shutdown_kernel="immediate",  # unloading torch would take seconds, and all is written
            )
        except papermill.PapermillExecutionError as error:
            return f"Cell {error.exec_count} failed. {error.ename}: {error.evalue}"
        except RuntimeError as error:
            nbformat.write(live[-1], path)
            if self.stopped:
                return "Interrupted. Run the same command again to go on from the last checkpoint."
            return f"The kernel stopped ({error}). If memory ran out, lower batch_size or image_size."
        finally:
            bar.close()
        return None
