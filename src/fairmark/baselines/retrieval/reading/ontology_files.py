"""An ontology can be a CSV file, as BioPortal exports it, with the columns `id`, `name`, `parents` and optionally
`synonyms`. Parents are ids or names, and several are separated by `|`. A file with just three columns (a name, an id
and a parent's id) needs no header.

An ontology can also be OWL in RDF/XML, where `subClassOf` a named class gives a parent. The OWL reader has been tested
only on synthetic files.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from fairmark.baselines.retrieval.reading.ontology import Ontology, OntologyEntry, assembled
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.names import bare
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.tables import cell_of, columns_of, rows_in
from fairmark.io.text import read_text

HEADINGS = {
    "id": ("classid", "id", "rid", "radlexid", "termid", "code"),
    "name": ("preferredlabel", "preferredname", "term", "label", "name"),
    "parents": ("parents", "parent", "parentid", "parentids", "termparents", "parentrid", "isa", "subclassof"),
    "synonyms": ("synonyms", "synonym"),
}
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_PLAIN_ENTITY = re.compile(r"""<!ENTITY\s+[\w.-]+\s+("[^"&<%]{0,200}"|'[^'&<%]{0,200}')\s*>""")
_NAMES = ("label", "preflabel", "preferredname", "preferrednamegerman")
_SYNONYMS = ("synonym", "synonymgerman", "altlabel", "hasexactsynonym", "acronym")


def read_ontology(path: Path) -> tuple[Ontology, list[Problem]]:
    files = list_files(path)
    if not is_single(path):
        files = [file for file in files if re.search(r"(?i)\.(owl|rdf|xml|csv|tsv|xlsx)(\.gz)?$", file.name)]
        if len(files) != 1:
            raise InputError(f"{path} holds {some(files, 2) or 'no ontology'}.", "Give one CSV or OWL file.")
    text = read_text(file := files[0])
    if re.match(r"\s*(@prefix|@base|Prefix\(|Prefix:|format-version:|[\[{])", text):
        raise InputError(f"{file} is in a syntax that fairmark cannot read.", "Save it as RDF/XML, or as CSV.")
    return assembled(file, list((_of_owl if re.match(r"\s*<", text) else _of_table)(file, text)))


def _of_table(file: File, text: str) -> Iterator[OntologyEntry]:
    def is_header(cells: list[str]) -> bool:
        return "parents" in (found := columns_of(cells, HEADINGS)) and ("id" in found or "name" in found)

    rows = [row.cells for row in rows_in(file, text, is_header)]
    if rows and is_header(rows[0]):
        columns = columns_of(rows.pop(0), HEADINGS)
    else:
        rows = [] if any(any(row[3:]) for row in rows) else [[*row, "", ""][:3] for row in rows]
        parents = {parent.strip() for row in rows for parent in row[2].split("|")} - {""}
        named = [sum(row[column] in parents for row in rows) for column in (0, 1)]
        if not any(named):
            cause = f"{file} has no column of parents, and is not three columns of a name, an id and a parent's id."
            raise InputError(cause, "Give it the headings id, name and parents.")
        columns = {"id": int(named[1] > named[0]), "name": int(named[1] <= named[0]), "parents": 2}
    for row in rows:
        id, name, above, synonyms = (cell_of(row, columns, role) for role in HEADINGS)
        if id or name:
            yield OntologyEntry(
                id or name, [name], synonyms.split("|"), [parent.strip() for parent in above.split("|")]
            )


def _of_owl(file: File, text: str) -> Iterator[OntologyEntry]:
    """A class may be described in several places. Only `subClassOf` a named class makes a parent."""
    if "<!ENTITY" in _PLAIN_ENTITY.sub("", text):
        raise InputError(
            f"{file} defines entities that are more than short text.", "Replace the entities with their text."
        )
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(
            f"{file} is not well-formed XML ({error}).", "Correct the file, or download it again."
        ) from None
    if root.tag != f"{_RDF}RDF":
        raise InputError(f"{file} is XML, but not RDF/XML.", "Save it as RDF/XML, or as CSV.")
    entries, classes = dict[str, OntologyEntry](), set[str]()
    for element in root.iter():
        if not (id := _subject(element)):
            continue
        entry = entries.setdefault(id, OntologyEntry(id))
        classes.update([id] * (_tag(element) == "class"))
        for child in element:
            tag, other = _tag(child), child.get(f"{_RDF}resource") or next(map(_subject, child), "")
            if tag in _NAMES or tag in _SYNONYMS:
                (entry.names if tag in _NAMES else entry.synonyms).append(child.text or "")
            elif other and (tag == "subclassof" or (tag == "type" and other.endswith("#Class"))):
                classes.add(id)
                entry.parents += [other] * (tag == "subclassof")
    return (entry for id, entry in entries.items() if id in classes and not id.endswith("#Thing"))


def _subject(element: ElementTree.Element) -> str:
    return element.get(f"{_RDF}about") or element.get(f"{_RDF}ID") or ""


def _tag(element: ElementTree.Element) -> str:
    return bare(element.tag.rpartition("}")[2])
