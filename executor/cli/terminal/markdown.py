"""Lays a model's Markdown out for the terminal."""

from rich.console import Console
from rich.markdown import Markdown

from executor.escaping import plain
from executor.safe_markdown import PARSER


def laid_out(text: str, margin: int) -> list[str]:
    document, console = Markdown("", code_theme="ansi_dark"), Console()
    document.parsed = PARSER.parse(plain(text))
    with console.capture() as captured:
        console.print(document, width=max(console.width - margin, 20))
    return captured.get().rstrip("\n").split("\n")
