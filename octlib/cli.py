"""The `octlib` command. Each command imports what it needs, so that `--help` answers at once."""

import io
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import octlib
from octlib.errors import OctlibError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"octlib {octlib.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Rerun papers on deep learning for retinal OCT."""


def _split_words(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Notebook names, and the `-p NAME VALUE` triples among them, which typer cannot declare."""
    notebooks = []
    overrides = {}
    while words:
        word, *words = words
        if word in ("-p", "--parameter"):
            if len(words) < 2:
                raise OctlibError("-p takes a name and a value, as in: -p epochs 20")
            name, overrides[name], *words = words
        elif word.startswith("-"):
            raise OctlibError(f"Unknown option '{word}'. See `octlib run --help`.")
        else:
            notebooks.append(word)
    return notebooks, overrides


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    words: Annotated[list[str] | None, typer.Argument(metavar="[NOTEBOOK]... [-p NAME VALUE]...")] = None,
    profile: Annotated[str, typer.Option(help="quick, standard or paper.")] = "quick",
    data: Annotated[str, typer.Option(help="phantom, a named set, a manifest or a folder.")] = "phantom",
    out: Annotated[Path, typer.Option(help="Where results go.")] = Path("runs"),
    publish: Annotated[bool, typer.Option("--publish", help="Copy tables and figures to figures/.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the trainings and their cost.")] = False,
) -> None:
    """Execute `study`, or papers' notebooks (by default, all). `-p NAME VALUE` sets a parameter."""
    from octlib.workflow import runner

    notebooks, overrides = _split_words(words or [])
    runner.run(notebooks, profile, data, overrides, out, publish, dry_run)
    if publish and not dry_run:
        from octlib.report import pages

        pages.update()


@app.command()
def redraw(
    results: Annotated[Path | None, typer.Argument(help="A folder of results; by default figures/.")] = None,
    out: Annotated[Path | None, typer.Option(help="Draw in a copy here, not in place.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; fail if any is outdated.")] = False,
) -> None:
    """Draw the plots again from their stored tables, with no data and no training."""
    from octlib.report import pages
    from octlib.workflow import redraw, runner

    if check:
        if stale := redraw.outdated(results or runner.FIGURES) + ([] if results else pages.outdated()):
            raise OctlibError(
                "\n".join(["These no longer match the tables. Run `octlib redraw`.", *map(str, stale)])
            )
        return
    redraw.redraw(results or runner.FIGURES, out)
    if not (results or out):
        pages.update()


@app.command()
def report(
    out: Annotated[Path, typer.Option(help="The folder of the site.")],
    results: Annotated[Path | None, typer.Argument(help="A folder of results; by default figures/.")] = None,
    reference: Annotated[Path | None, typer.Argument(help="Another, to hold the first against.")] = None,
) -> None:
    """Build a static site from results. It opens from disk, with no network."""
    from octlib.report.site import build
    from octlib.workflow.runner import FIGURES

    print(f"Open {build(results or FIGURES, out, reference)}")


@app.command()
def check(data: Annotated[str, typer.Argument(metavar="PATH")]) -> None:
    """Say what a scan, folder, manifest or named set holds, and list everything that is wrong with it."""
    from octlib.data.check import check

    found = check(data, loose_scans=True)
    for name, text in found.summary.items():
        print(f"{name + ':':14}{text}")
    print(*found.problems() or ["No problems found."], sep="\n")
    raise typer.Exit(bool(found.problems()))


@app.command()
def predict(
    model: Annotated[str, typer.Argument(help="faz, lesions, or a model's folder.")],
    inputs: Annotated[list[Path], typer.Argument(help="Scans, folders of them, manifests or named sets.")],
    out: Annotated[Path, typer.Option(help="Where masks, overlays and measurements.csv go.")],
    field_mm: Annotated[float | None, typer.Option(help="The side of a square field, such as 3.")] = None,
    spacing_mm: Annotated[str | None, typer.Option(help="A pixel's size: 0.0094, or 0.0039x0.0117.")] = None,
    slices: Annotated[
        bool, typer.Option("--slices", help="A folder's pictures, or its DICOM files, are one volume.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace results of another model or other options.")
    ] = False,
    eye: Annotated[str | None, typer.Option(help="OD or OS, to name a volume's sectors.")] = None,
    first_slice: Annotated[str | None, typer.Option(help="superior or inferior, likewise.")] = None,
) -> None:
    """Apply a model to your own scans. Run it again to go on, or to measure masks that you corrected.

    For research only.
    """
    from octlib.apply import flags
    from octlib.apply.predict import predict
    from octlib.data.doubts import about_skipped

    found = predict(model, inputs, out, field_mm, spacing_mm, slices, overwrite, eye, first_slice)
    print(f"Scans measured: {found.table.case.nunique()}, in {out / 'measurements.csv'}")
    if flagged := flags.counted(found.table):
        each = ", ".join(f"{flag} ({count})" for flag, count in flagged.items())
        print(f"Scans flagged: {each}. Look at their overlays.")
    if flags.CHECK_THE_FIELD in flagged:
        median = found.table.area_mm2.median()
        print(f"The median FAZ is {median:.2f} mm2, where about 0.3 is usual. Check --field-mm.")
    if found.skipped:
        print(f"Files skipped: {len(found.skipped)}.", *about_skipped(found.skipped))
    if any(column.endswith("_px") for column in found.table):
        print("Where the spacing is unknown, sizes are in pixels. Give --field-mm or --spacing-mm for mm.")
    if found.synthetic:
        print("This model was trained on phantoms. Do not expect it to work on real scans.")
    if found.problems:
        raise OctlibError("\n".join([f"Inputs that failed: {len(found.problems)}.", *found.problems]))


@app.command()
def train(
    data: Annotated[str, typer.Argument(help="A folder, manifest or named set, with masks or diagnoses.")],
    out: Annotated[Path, typer.Option(help="The model's folder.")],
    start: Annotated[
        str | None, typer.Option("--from", help="faz, lesions or a model's folder; by default what suits.")
    ] = None,
    minutes: Annotated[float, typer.Option(help="About how long to take.")] = 5,
) -> None:
    """Train one model on your own scans, and score it on held-out patients. Run it again to go on."""
    from octlib.trainer.model import check_destination
    from octlib.trainer.train import train
    from octlib.workflow.progress import predict_command

    check_destination(out)
    train(data, start, minutes).save(out)
    print(f"To apply it:\n{predict_command(out)}")


@app.command()
def export(
    model: Annotated[str, typer.Argument(help="faz, lesions, or a segmentation model's folder.")],
    out: Annotated[Path, typer.Option(help="The .onnx file.")],
    shape: Annotated[str, typer.Option(help="Another input size, such as 320x320 or 49x128x128.")] = "",
    int8: Annotated[Path | None, typer.Option(help="Quantise to 8 bits, calibrated on these scans.")] = None,
) -> None:
    """Write a segmentation model as ONNX, verified against torch."""
    from octlib.apply.export import export

    if not re.fullmatch(r"([1-9]\d{0,3}(x[1-9]\d{0,3})*)?", shape):
        raise OctlibError(f"--shape '{shape}' is not a size. Write it as 320x320.")
    said = export(model, out, tuple(map(int, re.findall(r"\d+", shape))), int8)
    print(f"Wrote {out}. {said}")


@app.command()
def notebooks(folder: Path) -> None:
    """Copy the notebooks into a folder, to edit. Run a copy with `octlib run FOLDER/NAME.ipynb`."""
    from octlib.workflow.runner import copy_notebooks

    print(
        "\n".join(map(str, copy_notebooks(folder))) or f"{folder} has them all. They were left as they are."
    )


@app.command()
def bench(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    json: Annotated[Path | None, typer.Option(help="Also write the rows to this file.")] = None,
) -> None:
    """Time the fast paths against the usual code, and check that their outputs agree."""
    from octlib.bench.harness import bench
    from octlib.files import write_json

    line = "{name:19}{baseline_s:8.3f} s ->{ours_s:7.3f} s {ratio:6.2f}x   {meaning}: {agreement:.4g}"
    rows = []
    for row in bench(names or []):
        print(line.format(**row), flush=True)
        rows.append(row)
        if json:
            write_json(json, rows)
    if differing := [row["name"] for row in rows if not row["agrees"]]:
        raise OctlibError(f"The outputs differ by more than they may in: {', '.join(differing)}.")


@app.command()
def gpu(
    minutes: Annotated[float, typer.Option(min=0, help="The time budget.")],
    out: Annotated[Path, typer.Option(help="Where logs and tables go.")] = Path("runs/gpu"),
    profile: Annotated[str, typer.Option(help="The profile of the trainings.")] = "paper",
) -> None:
    """Run the GPU tests, the benchmarks, then full-size trainings, until the time is up. It resumes."""
    from octlib.bench.gpu import run

    print("\nAll done." if run(minutes, out, profile) else "\nTime is up. Run the same command to go on.")


@app.command()
def fetch(
    name: str,
    mirror: Annotated[str | None, typer.Option(help="Another base address with the same files.")] = None,
) -> None:
    """Download a public data set into $OCTLIB_DATA, or say how to obtain it."""
    from octlib.data import fetch, named

    print(f"{name} is in {fetch.fetch(name, mirror)}\nCredit: {named.source(name).credit}")
    if note := named.source(name).note:
        print(f"Note: {note}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    try:
        app()
    except (OctlibError, OSError) as error:
        sys.exit(f"Error: {error}")
