"""Reads a model's Markdown so that it can load nothing, link nowhere and hide nothing."""

from markdown_it import MarkdownIt

PARSER = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "link", "autolink", "reference", "entity"])
)
