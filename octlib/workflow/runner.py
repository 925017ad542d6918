"""`octlib run` and `octlib notebooks`."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from octlib.data.check import check
from octlib.data.load import PHANTOM, data_name, load
from octlib.data.named import SOURCES
from octlib.errors import OctlibError, unknown
from octlib.files import atomic
from octlib.workflow.execute import execute
from octlib.workflow.progress import predict_command
from octlib.workflow.settings import NOTEBOOKS, settings_of

_PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = (_PACKAGE.parent / "pyproject.toml").exists()
NOTEBOOK_FOLDER = (_PACKAGE.parent if IN_CHECKOUT else _PACKAGE) / "notebooks"
FIGURES = _PACKAGE.parent / "figures" if IN_CHECKOUT else Path("figures")
_LISTED = 30


def sources_of(notebooks: Sequence[str]) -> dict[str, Path]:
    """The file of each notebook, by name; by default of all. A path to an edited copy stands for its name."""
    sources = {}
    for word in notebooks or NOTEBOOKS:
        path = Path(word) if word.endswith(".ipynb") else NOTEBOOK_FOLDER / f"{word}.ipynb"
        settings_of(path.stem)
        if not path.is_file():
            raise OctlibError(f"{path} does not exist. Make a copy to edit with `octlib notebooks FOLDER`.")
        sources[path.stem] = path
    return sources


def checked_parameters(
    notebooks: Sequence[str], profile: str, overrides: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each notebook's overrides, typed. An override goes to those of the notebooks that have it."""
    kinds = {name: settings_of(name) for name in notebooks}
    known = {field for kind in kinds.values() for field in kind.model_fields}
    for name in overrides.keys() - known:
        if name in ("profile", "data", "out"):
            raise OctlibError(f"'{name}' has an option of its own. Use --{name}.")
        raise unknown("parameter", name, known)
    parameters = {}
    for name, kind in kinds.items():
        own = {field: value for field, value in overrides.items() if field in kind.model_fields}
        parameters[name] = kind.checked(profile, own).model_dump(mode="json", include=set(own))
    return parameters


def _check_data(data: str) -> None:
    """Of a public set only the listing is checked: its files are known, and may be many gigabytes."""
    if data in SOURCES:
        load(data)
    elif data != PHANTOM:
        found = check(data)
        more = len(problems := found.problems()) - _LISTED
        listed = problems[:_LISTED] + [f"`octlib check` lists {more} more."] * (more > 0)
        if found.errors:
            raise OctlibError("\n".join([f"{data} has problems.", *listed]))
        print(*listed, sep="\n", end="\n" * bool(listed))


def suited_to(data: str) -> list[str]:
    """The notebooks to run when none is named: those for masks if the data has any, else the classifier."""
    if data == PHANTOM or (data in SOURCES and SOURCES[data].diagnosis_reader):
        return list(NOTEBOOKS)
    has_masks = bool(load(data).classes)
    return [name for name in NOTEBOOKS if (name != "vlfat") == has_masks]


def run(
    notebooks: Sequence[str],
    profile: str,
    data: str,
    overrides: Mapping[str, Any],
    out: Path,
    publish: bool,
    dry: bool = False,
) -> None:
    """Check everything that can be checked, then execute the notebooks in turn."""
    sources = sources_of(notebooks)
    parameters = checked_parameters(list(sources), profile, overrides)
    if out.resolve().is_relative_to(FIGURES.resolve()):
        raise OctlibError(f"{FIGURES} holds published results only. Choose another --out, and add --publish.")
    _check_data(data)
    for name in sources if notebooks else suited_to(data):
        own = parameters[name]
        if dry:
            from octlib.workflow.dry_run import dry_run

            print(dry_run(sources[name], settings_of(name).checked(profile, own), profile, data))
            continue
        folder = Path(name, data_name(data), profile)
        shared = {"profile": profile, "data": data, "out": str(out)}
        execute(sources[name], out / folder / "notebook.ipynb", shared | own)
        print(f"Results: {out / folder}")
        if publish:
            from octlib.workflow import results

            results.publish(out / folder, FIGURES / folder)
            print(f"Published: {FIGURES / folder}")
        if models := list((out / folder).glob("models/*")):
            print(
                f"To apply its model: {predict_command(max(models, key=lambda path: path.stat().st_mtime))}"
            )


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy out the notebooks that the folder lacks. One that is there may hold edits, and is left alone."""
    missing = [path for path in sources_of([]).values() if not (folder / path.name).exists()]
    for path in missing:
        with atomic(folder / path.name) as draft:
            shutil.copyfile(path, draft)
    return [folder / path.name for path in missing]
