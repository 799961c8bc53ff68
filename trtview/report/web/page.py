"""Fills the web page's template. The page fetches nothing, and its policy lets only its own style and script act."""

from __future__ import annotations

import base64
import gzip
import hashlib
import re
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from trtview import __version__
from trtview.report.document import Block, Document, Figure, Folded, Heading, Link, OnlyOnTheWeb, Scatter, Table, Title
from trtview.report.figures.plots import scatter_figure
from trtview.wording.escaping import printable
from trtview.wording.strict_json import strict_json

_SCRIPTS = (
    *("dom", "axes", "zoom", "placing", "plot", "timeline", "kernels", "icicle"),
    *("detail", "filter", "outline", "names", "printing", "table", "main"),
)
_MODULE_SYNTAX = re.compile(r"^import [^;]+;\n|^export ", re.MULTILINE)
_FLAG = r"(?<![\w-])--?[A-Za-z][\w-]*"
_ANY_FLAG = re.compile(f"({_FLAG})")
_TYPED = re.compile(f"(`[^`]+`|(?=--){_FLAG})")  # in prose, only a long flag is sure to be one
_NOTHING_ELSE = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'"
_MOST_PAGES_WITH_FIGURES = 20
_COMPRESSION_LEVEL = 5


class _Part(NamedTuple):
    """A heading and what is under it."""

    anchor: str
    heading: Title | Heading | None
    blocks: list[Block | Folded]


def _text_of(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _as_on_the_web(blocks: Sequence[Block | Folded], with_figures: bool) -> Iterator[Block | Folded]:
    """Yields the blocks, with those that only a page has made and put in their places."""
    for block in blocks:
        if isinstance(block, OnlyOnTheWeb):
            if with_figures:
                yield from _as_on_the_web(block.make(), with_figures)
        elif isinstance(block, Title) and block.text_on_the_web is not None:
            yield Title(block.text_on_the_web, block.note)
        elif isinstance(block, Scatter):
            yield from scatter_figure(block)
        else:
            yield block


def _parts(page: int, blocks: Sequence[Block]) -> list[_Part]:
    """Splits a page at its headings."""
    parts = [_Part(f"p{page}-0", None, [])]
    for block in _as_on_the_web(blocks, with_figures=page < _MOST_PAGES_WITH_FIGURES):
        if isinstance(block, Title | Heading) and block.text:
            parts.append(_Part(f"p{page}-{len(parts)}", block, []))
        else:
            parts[-1].blocks.append(block)
    return [part for part in parts if part.heading or part.blocks]


def _column_order(table: Table) -> list[int]:
    """Puts a layer's name first. A remark, which has no title, stays last."""
    columns = list(range(len(table.header)))
    if table.ends_in_layers:
        columns.insert(0, columns.pop())
    return columns


def _address(link: Link, page: int) -> str:
    address = f"#p{page + link.pages_ahead}"
    if link.place:
        address += f"-{quote(printable(link.place))}"
    return address


def _packed(figure: Figure) -> str:
    """Compresses a figure's data, as layers repeat themselves. In base 64, no name can end its element."""
    compressed = gzip.compress(strict_json(figure.data).encode(), _COMPRESSION_LEVEL, mtime=0)
    return base64.b64encode(compressed).decode()


def _allowed(source: str) -> str:
    """Returns the hash by which the page's policy allows a style or a script."""
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _shown(value: Any) -> Any:
    """Makes text printable. The page's own style and script are Markup, a subclass, and stay as they are."""
    if type(value) is str:
        return printable(value)
    return value


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        autoescape=True, finalize=_shown, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.filters.update(
        kind=lambda value: type(value).__name__,
        packed=_packed,
        address=_address,
        column_order=_column_order,
        around_typed=_TYPED.split,
        around_flags=_ANY_FLAG.split,
    )
    return templates.from_string(_text_of("page.html"))


def _script() -> str:
    """Joins the script's modules into one."""
    modules = "".join(_text_of(f"scripts/{name}.js") for name in _SCRIPTS)
    return _MODULE_SYNTAX.sub("", modules)


def web_page(document: Document) -> str:
    style = _text_of("page.css")
    script = _script()
    policy = f"style-src {_allowed(style)}; script-src {_allowed(script)}; {_NOTHING_ELSE}"
    pages = [_parts(number, blocks) for number, blocks in enumerate(document.pages())]
    title = next((part.heading.text for part in pages[0] if part.heading), "")
    return _template().render(
        title=title, pages=pages, policy=policy, style=Markup(style), script=Markup(script), version=__version__
    )
