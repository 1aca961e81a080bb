"""What every template may use."""

from __future__ import annotations

from functools import cache, lru_cache
from pathlib import Path
from zlib import crc32

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from fairmark.io.amounts import spell_size
from fairmark.server.boards.tables import Cell
from fairmark.server.wording import deadline, lasting, moment

STATIC = Path(__file__).parents[1] / "static"

register = template.Library()
register.filter("size", spell_size)
register.filter("moment", moment)
register.filter("deadline", deadline)
register.filter("lasting", lasting)

# HTML stays text, and a picture becomes a link, as it would be loaded from another host.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


@register.filter
@lru_cache(maxsize=64)
def markdown(text: str, level: int = 2) -> SafeString:
    """Render Markdown, with its first headings at that level."""
    tokens = _MARKDOWN.parse(text)
    top = min((int(token.tag[1]) for token in tokens if token.type == "heading_open"), default=2)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(6, int(token.tag[1]) - top + level)}"
        token.attrs.pop("style", None)  # a column's alignment, which the page's policy forbids
    return mark_safe(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


@register.filter
def cell(value: Cell) -> SafeString:
    """A board has thousands, and a template for each would take ten times as long. Its text is a number."""
    text = f"({value.text})" if value.failed else value.text
    if value.winner:
        return mark_safe(f'<td class="winner"><b>{text}</b></td>')
    return mark_safe(f'<td class="failed">{text}</td>' if value.failed else f"<td>{text}</td>")


@register.simple_tag
def site_title() -> str:
    return settings.SITE.title


@register.simple_tag
@cache
def asset(name: str) -> str:
    """An address that changes with the file, so that browsers may keep it."""
    content = next(file for file in STATIC.iterdir() if file.name == name).read_bytes()
    return f"{reverse('static', args=[name])}?{crc32(content):x}"
