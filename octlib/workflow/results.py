"""Where a run's folder is, and how it is published."""

import shutil
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from octlib.data.load import PHANTOM, data_name, is_public
from octlib.digest import digest
from octlib.errors import OctlibError
from octlib.files import write_json
from octlib.owned import Keeper, replacing
from octlib.workflow.shared_notebook import write_shared
from octlib.workflow.stored_runs import NOTEBOOK, PROVENANCE, record_of
from octlib.workflow.tables import read_table, write_table

NAME_KEY = "published-names.csv"


def source_of(data: str) -> str:
    """A public set's name. For a user's data, a hash of its path, which tells studies of one name apart."""
    return data if is_public(data) else digest(str(Path(data).expanduser().resolve()))


def results_folder(out: str | Path, notebook: str, data: str, profile: str) -> Path:
    """`<out>/<notebook>/<data>/<profile>`. If another study has that name, this one's gets a number."""
    names = (data_name(data) + (f"-{number}" if number > 1 else "") for number in count(1))
    for study in (Path(out, notebook, name) for name in names):
        sources = {record_of(path.parent).get("source") for path in study.glob(f"*/{PROVENANCE}")}
        if sources <= {None, source_of(data)}:
            break
    return study / profile


def listed_files(folder: Path) -> list[str]:
    """Those that a folder's provenance names, and the provenance."""
    record = record_of(folder)
    return [PROVENANCE, *record.get("files", ()), *record.get("earlier", ())] if record else []


def publish(folder: Path, destination: Path, neutral_names: bool = False) -> None:
    """Replace `destination` with a finished run's tables, plots, phantom pictures and provenance.

    A quick run's executed notebook goes along if it shows only phantoms. With `neutral_names`, cases and
    groups are numbered and no path is kept. The key stays in `folder`.
    """
    record = record_of(folder)
    if not record.get("complete"):
        raise OctlibError(f"The run in {folder} did not finish. Run it again.")
    files = {Path(name).name: kind for name, kind in record["files"].items() if kind == "public"}
    record |= {"files": files, "copy": True}
    with replacing(destination, listed_files(destination)) as draft:
        for name in files:
            shutil.copyfile(folder / name, draft / name)
        only_phantoms = record.get("source") == PHANTOM and all(used["synthetic"] for used in record["data"])
        if only_phantoms and folder.name == "quick" and (folder / NOTEBOOK).exists():
            write_shared(folder / NOTEBOOK, draft / NOTEBOOK)
        if neutral_names:
            key = _rename(list(draft.glob("*.csv")))
            with Keeper(folder).writing(NAME_KEY) as path:
                write_table(key, path)
        write_json(draft / PROVENANCE, _without_paths(record))


def _rename(paths: list[Path]) -> pd.DataFrame:
    """Number the cases and groups in these tables, in place. Returns the key."""
    tables = {path: read_table(path) for path in sorted(paths)}
    key = []
    for column in ("case", "group"):
        having = [table for table in tables.values() if column in table]
        names = dict.fromkeys(name for table in having for name in table[column])
        neutral = {name: f"{column}-{number:05}" for number, name in enumerate(names, start=1)}
        key += [(column, new, old) for old, new in neutral.items()]
        for table in having:
            table[column] = table[column].map(neutral)
    for path, table in tables.items():
        write_table(table, path)
    return pd.DataFrame(key, columns=["column", "published", "yours"])


def _without_paths(record: dict[str, Any]) -> dict[str, Any]:
    """A parameter may name a second data set by its path."""

    def cleaned(value: Any) -> Any:
        return data_name(value) if isinstance(value, str) and Path(value).name != value else value

    parts = (part for part in ("parameters", "overrides") if part in record)
    return record | {part: {name: cleaned(v) for name, v in record[part].items()} for part in parts}
