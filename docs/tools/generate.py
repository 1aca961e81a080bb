"""Writes the reference pages from the code: `python -m docs.tools.generate [PAGE...]`, which `make docs` runs.

Each module in `pages/` is one page. Its `parts()` gives the title and then the paragraphs, and its `SOURCE` says where
their content is declared.
"""

import sys
from importlib import import_module
from pathlib import Path

REFERENCE = Path(__file__).parents[1] / "reference"
PAGES = sorted(path.stem.replace("_", "-") for path in Path(__file__).with_name("pages").glob("[a-z]*.py"))


def generated(name: str) -> str:
    module = import_module(f"docs.tools.pages.{name.replace('-', '_')}")
    title, *parts = module.parts()
    return "\n\n".join([title, f"<!-- Written by `make docs` from {module.SOURCE}. -->", *parts]) + "\n"


if __name__ == "__main__":
    for page in sys.argv[1:] or PAGES:
        (REFERENCE / f"{page}.md").write_text(generated(page), encoding="utf-8", newline="\n")
