"""Blocks as terminal text. Nothing is read as Rich markup."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from evopine.report.blocks import BREAK, Block, Bullets, Facts, Section, Table


def print_blocks(blocks: Iterable[Block], reword: Callable[[str], str]) -> None:
    """Each line that is not in a table passes through ``reword``."""
    for _, adjacent in groupby(blocks, type):
        footnotes = set()
        for block in adjacent:
            if isinstance(block, Table):
                _print_table(block)
                footnotes.add(block.footnote)
            else:
                for line in _lines(block):
                    print(reword(line))
        for footnote in filter(None, footnotes):
            print(footnote)


def _lines(block: Block) -> Iterator[str]:
    match block:
        case str():
            yield block
        case Bullets(items):
            yield from (f"- {item}" for item in items)
        case Facts(by_label):
            width = max(map(len, by_label))
            yield from (f"{label:{width}}  {text}" for label, text in by_label.items())
        case Section(title, blocks):
            yield title
            yield from (f"  {line}" for inner in blocks for line in _lines(inner))
            yield BREAK


def _print_table(table: Table) -> None:
    """No cell is ever cut or wrapped."""
    import rich.table
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.text import Text

    grid = rich.table.Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(table.header):
        grid.add_column(Text(name), justify="left" if place < table.text_columns else "right")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    console = Console(width=100_000, highlight=False)
    console.print(Text(table.title, style="bold"), grid, "", sep="\n")
