"""An executed notebook as HTML that needs no script and no network: formulas become MathML."""

import base64
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import mistune
import nbformat
from latex2mathml.converter import convert
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from octlib.workflow.progress import as_last_shown


def markdown(text: str) -> Markup:
    parser: Any = mistune.create_markdown(escape=True, plugins=["table", "math"])
    parser.inline.register("display", r"\$\$(?P<formula>.+?)\$\$", _display, before="inline_math")
    parser.renderer.register("inline_math", lambda _, tex: convert(tex))
    parser.renderer.register("block_math", lambda _, tex: convert(tex, display="block"))
    # A link within the repository leads nowhere in the site, so it keeps only its text.
    link = parser.renderer.link
    parser.renderer.link = lambda text, url, title=None: link(text, url, title) if "://" in url else text
    parser.renderer.block_code = lambda code, info=None: str(_highlighted(code))
    return Markup(
        parser(text).replace("<table>", '<div class="wide"><table>').replace("</table>", "</table></div>")
    )


def _highlighted(code: str) -> Markup:
    spans = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True, noclasses=True))
    return Markup('<pre class="code">{}</pre>').format(Markup(spans))


def _display(inline: Any, match: Any, state: Any) -> int:
    state.append_token({"type": "block_math", "raw": match["formula"]})
    return int(match.end())


def _output(output: Any, pictures: Iterator[Path]) -> Markup:
    data = output.get("data", {})
    if "image/png" in data:
        width = output.get("metadata", {}).get("image/png", {}).get("width", "")
        path = next(pictures)
        path.write_bytes(base64.b64decode(data["image/png"]))
        return Markup('<a href="{0}"><img alt="output" width="{1}" src="{0}"></a>').format(path.name, width)
    if "text/markdown" in data:
        return markdown(data["text/markdown"])
    if 'class="dataframe"' in data.get("text/html", ""):  # pandas has escaped its cells
        return Markup('<div class="wide">{}</div>').format(Markup(data["text/html"]))
    text = output.get("text") or data.get("text/plain") or output.get("evalue", "")
    return Markup("<pre>{}</pre>").format(as_last_shown(text))


def cells(path: Path, folder: Path) -> list[Markup]:
    """Its pictures are written into `folder`."""
    pictures = (folder / f"output-{number}.png" for number in count(1))
    parts = []
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            parts.append(markdown(cell.source))
        elif cell.cell_type == "code":
            parts += [_highlighted(cell.source), *(_output(output, pictures) for output in cell.outputs)]
    return parts
