"""The pages are written to be read in a clone. These hooks of MkDocs make the same text work as a site."""

from __future__ import annotations

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

_ROOT_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name in _ROOT_PAGES:
        text = (Path(config.docs_dir).parent / name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))
    for script in sorted(Path(config.docs_dir).parent.glob("examples/*.py")):
        content = f"# `examples/{script.name}`\n\n```python\n{script.read_text(encoding='utf-8')}```\n"
        files.append(File.generated(config, f"examples/{script.stem}.md", content=content))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    docs = Path(config.docs_dir).resolve()

    def outside(link: re.Match[str]) -> str:
        """A file of the repository is not on the site, so only its name stays. MkDocs reports one that is not there."""
        target = ((docs / page.file.src_uri).parent / link[2]).resolve()
        if target.parent == docs.parent and target.name in _ROOT_PAGES:
            return link[0].replace("](../", "](")
        if target.parent == docs.parent / "examples" and target.suffix == ".py":
            return f"[{link[1]}]({link[2].removeprefix('../').removesuffix('.py')}.md)"
        return link[1] if target.exists() and not target.is_relative_to(docs) else link[0]

    def without_escapes(row: re.Match[str]) -> str:
        """In a table, GitHub needs a backslash before a bar in code, and MkDocs would show it."""
        return re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), row[0])

    markdown = re.sub(r"\[([^\]]+)\]\((\.\./[^)#]+)[^)]*\)", outside, markdown)
    return re.sub(r"(?m)^\|.*", without_escapes, markdown)
