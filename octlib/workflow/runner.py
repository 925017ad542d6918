"""`octlib run` and `octlib notebooks`."""

import shutil
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from octlib import pool
from octlib.data.check import refuse_errors
from octlib.data.load import PHANTOM, is_public, load
from octlib.data.named import SOURCES
from octlib.declaration import STUDY, paper, papers
from octlib.errors import OctlibError, UnsuitableDataError, unknown
from octlib.files import atomic
from octlib.owned import Ledger
from octlib.workflow import results
from octlib.workflow.execute import Execution
from octlib.workflow.progress import predict_command
from octlib.workflow.side_by_side import side_by_side

_PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = (_PACKAGE.parent / "pyproject.toml").exists()
NOTEBOOK_FOLDER = (_PACKAGE.parent if IN_CHECKOUT else _PACKAGE) / "notebooks"
FIGURES = _PACKAGE.parent / "figures" if IN_CHECKOUT else Path("figures")
_QUICK_GIGABYTES = 2.5


def sources_of(notebooks: Sequence[str]) -> dict[str, Path]:
    """Each notebook's file, by name; by default each paper's. An edited copy's path stands for its name."""
    sources = {}
    for word in notebooks or papers():
        path = Path(word) if word.endswith(".ipynb") else NOTEBOOK_FOLDER / f"{word}.ipynb"
        paper(path.stem)
        if not path.is_file():
            raise OctlibError(f"{path} does not exist. Make a copy to edit with `octlib notebooks FOLDER`.")
        sources[path.stem] = path
    return sources


def checked_parameters(
    notebooks: Sequence[str], profile: str, overrides: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each notebook's overrides, typed. An override goes to those of the notebooks that have it."""
    kinds = {name: paper(name).settings for name in notebooks}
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


def suited_to(data: str, notebooks: Sequence[str], named: bool = False) -> list[str]:
    """Those of the notebooks that accept the data. One that was `named` must."""
    if data == PHANTOM:
        return list(notebooks)
    loaded = cache(lambda diagnoses: load(data, diagnoses))
    refusals = {}
    for name in notebooks:
        try:
            if accepts := paper(name).accepts:
                accepts(loaded(paper(name).diagnoses and data in SOURCES))
        except UnsuitableDataError as error:
            refusals[name] = f"{name} cannot use {data}. {error}"
    if refusals and (named or len(refusals) == len(notebooks)):
        raise UnsuitableDataError("\n".join(refusals.values()))
    for reason in refusals.values():
        print(reason)
    return [name for name in notebooks if name not in refusals]


def run(
    notebooks: Sequence[str],
    profile: str,
    data: str,
    overrides: Mapping[str, Any],
    out: Path,
    publish: bool,
    dry: bool = False,
) -> None:
    """Check everything that can be checked, then execute the notebooks. If one fails, the others go on."""
    sources = sources_of(notebooks)
    parameters = checked_parameters(list(sources), profile, overrides)
    if out.resolve().is_relative_to(FIGURES.resolve()):
        raise OctlibError(f"{FIGURES} holds published results only. Choose another --out, and add --publish.")
    if publish and STUDY in sources and (data != PHANTOM or overrides):
        raise OctlibError("A study names your files, so only its default run is published. Drop --publish.")
    if any(paper(name).accepts for name in sources):
        refuse_errors(data)
    names = suited_to(data, list(sources), named=bool(notebooks))
    if dry:
        from octlib.workflow.dry_run import dry_run

        for name in names:
            trains = name != STUDY
            print(
                dry_run(sources[name], profile, data, parameters[name])
                if trains
                else f"{name} trains nothing."
            )
        return

    # Quick notebooks spend much of their time outside training, so they share the cores among themselves.
    at_once = min(len(names), pool.fitting(_QUICK_GIGABYTES)) if profile == "quick" else 1
    environment = {"OCTLIB_WORKERS": str(max(1, pool.cores() // at_once))}
    executions = []
    for name in names:
        settings = paper(name).settings.checked(profile, parameters[name])
        settings.check_device(profile)
        folder = results.results_folder(out, name, settings.source(data), profile)
        given = {"profile": profile, "data": data, "out": str(out), **parameters[name]}
        executions.append(Execution(sources[name], folder, given, environment))

    def carry_out(execution: Execution) -> None:
        execution.run()
        tqdm.write(f"Results: {execution.folder}")
        if publish:
            destination = results.results_folder(FIGURES, execution.name, data, profile)
            results.publish(execution.folder, destination, neutral_names=not is_public(data))
            tqdm.write(f"Published: {destination}")
        for name in Ledger(execution.folder).hashes:
            if name.endswith("/model.json"):
                tqdm.write(f"To apply its model: {predict_command((execution.folder / name).parent)}")

    room = profile == "quick" and at_once > 1 and pool.room_for(_QUICK_GIGABYTES) > at_once
    if errors := side_by_side(executions, carry_out, at_once, one_more=room):
        raise OctlibError("\n".join(map(str, errors)))


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy out the notebooks that the folder lacks. One that is there may hold edits, and is left alone."""
    missing = [path for path in sources_of([*papers(), STUDY]).values() if not (folder / path.name).exists()]
    for path in missing:
        with atomic(folder / path.name) as draft:
            shutil.copyfile(path, draft)
    return [folder / path.name for path in missing]
