"""A report as sentences and tables, for a terminal and for a notebook."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

Rows: TypeAlias = Sequence[Sequence[str]]  # the first is the header

WIDTH = 100


class Report(ABC):
    @abstractmethod
    def _blocks(self) -> Sequence[str | Rows]:
        """Paragraphs and tables, as plain text."""

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(block, WIDTH) if isinstance(block, str) else _text_table(block)
            for block in self._blocks()
        )

    def _repr_html_(self) -> str:
        body = "".join(
            f"<p>{html.escape(block)}</p>" if isinstance(block, str) else _html_table(block)
            for block in self._blocks()
        )
        # The classes stop notebooks from reading the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def printable(value: object) -> str:
    """Quoted where it has spaces that would not show, or characters that a terminal would obey."""
    text = str(value)
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def listed(names: Sequence[object], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + more


def _text_table(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in ruled)


def _html_table(rows: Rows) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    return f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
