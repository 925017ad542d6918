"""`octlib run` and `octlib redraw`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from octlib.data.load import PHANTOM, data_name, load
from octlib.errors import OctlibError, unknown
from octlib.files import cache_home
from octlib.workflow.execute import execute
from octlib.workflow.settings import NOTEBOOKS, settings_of

_PACKAGE = Path(__file__).parents[1]
_IN_CHECKOUT = (_PACKAGE.parent / "pyproject.toml").exists()
NOTEBOOK_FOLDER = (_PACKAGE.parent if _IN_CHECKOUT else _PACKAGE) / "notebooks"
FIGURES = _PACKAGE.parent / "figures" if _IN_CHECKOUT else Path("figures")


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


def run(
    notebooks: Sequence[str], profile: str, data: str, overrides: Mapping[str, Any], out: Path, publish: bool
) -> None:
    """Check everything that can be checked, then execute the notebooks in turn."""
    parameters = checked_parameters(notebooks or list(NOTEBOOKS), profile, overrides)
    if out.resolve().is_relative_to(FIGURES.resolve()):
        raise OctlibError(f"{FIGURES} holds published results only. Choose another --out, and add --publish.")
    if data != PHANTOM:
        load(data)
    for name, own in parameters.items():
        folder = Path(name, data_name(data), profile)
        shared = {"profile": profile, "data": data, "out": str(out)}
        execute(NOTEBOOK_FOLDER / f"{name}.ipynb", out / folder / "notebook.ipynb", shared | own)
        print(f"Results: {out / folder}")
        if publish:
            from octlib.workflow import results

            results.publish(out / folder, FIGURES / folder)
            print(f"Published: {FIGURES / folder}")


def redraw(source: Path = FIGURES, out: Path | None = None) -> None:
    """Draw every stored run's plots again from its tables, in place or in a copy under `out`."""
    from octlib.workflow import results

    stored = [path.parent for path in sorted(source.glob(f"*/*/*/{results.PROVENANCE}"))]
    if not stored:
        raise OctlibError(f"{source} holds no results. Make some with `octlib run --publish`.")
    out = out or source
    for folder in stored:
        name, data, profile = folder.relative_to(source).parts
        settings_of(name)
        if out.resolve() != source.resolve():
            results.publish(folder, out / name / data / profile)
        parameters = {"profile": profile, "data": data, "out": str(out)}
        execute(
            NOTEBOOK_FOLDER / f"{name}.ipynb", cache_home() / "redraw.ipynb", parameters, only_tag="figure"
        )
        print(f"Redrawn: {out / name / data / profile}")
