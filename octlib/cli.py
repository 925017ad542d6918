"""The `octlib` command. Each command imports what it needs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from octlib.errors import OctlibError

app = typer.Typer(
    help="Rerun papers on deep learning for retinal OCT.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _split_words(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Notebook names, and the `-p NAME VALUE` triples among them, which typer cannot declare."""
    notebooks, overrides = [], {}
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
    data: Annotated[str, typer.Option(help="phantom, a named set, a CSV manifest or a folder.")] = "phantom",
    out: Annotated[Path, typer.Option(help="Where results go.")] = Path("runs"),
    publish: Annotated[bool, typer.Option("--publish", help="Copy tables and figures to figures/.")] = False,
) -> None:
    """Execute notebooks (by default, all). `-p NAME VALUE` overrides one of the profile's parameters."""
    from octlib.workflow import runner

    notebooks, overrides = _split_words(words or [])
    runner.run(notebooks, profile, data, overrides, out, publish)


@app.command()
def redraw(
    results: Annotated[Path | None, typer.Argument(help="A folder of results; by default figures/.")] = None,
    out: Annotated[Path | None, typer.Option(help="Draw in a copy here, not in place.")] = None,
) -> None:
    """Draw the plots again from their stored tables, with no data and no training."""
    from octlib.workflow import runner

    runner.redraw(results or runner.FIGURES, out)


@app.command()
def fetch(
    name: str,
    mirror: Annotated[str | None, typer.Option(help="Another base address with the same files.")] = None,
) -> None:
    """Download a public data set into $OCTLIB_DATA, or say how to obtain it."""
    from octlib.data import fetch, named

    print(f"{name} is in {fetch.fetch(name, mirror)}\nCredit: {named.source(name).credit}")


def main() -> None:
    try:
        app()
    except (OctlibError, OSError) as error:
        sys.exit(f"Error: {error}")
