"""The folder of an index: a record, the ontology as JSON, and NumPy's own files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.errors import InputError
from fairmark.formats.cases.ontology import Ontology
from fairmark.formats.features import Append, Arrays, appending
from fairmark.formats.folders import check_folder, check_version, create, publish, write_record

FORMAT = "fairmark-index"
FORMAT_VERSION = 1
RECORD = "index.json"
_TERMS = "terms.json"
_ARRAYS = "arrays"


def check_destination(folder: Path) -> None:
    check_folder(folder, RECORD, FORMAT, "an earlier index")


def write_index(folder: Path, ontology: Ontology, fill: Callable[[Append], Mapping[str, object]]) -> None:
    def into(aside: Path) -> None:
        (aside / _ARRAYS).mkdir()
        with appending(aside / _ARRAYS) as (append, names):
            record = fill(append)
        with create(aside / _TERMS) as stream:
            stream.write(json.dumps(vars(ontology), separators=(",", ":")))
        write_record(aside / RECORD, FORMAT, FORMAT_VERSION, {"arrays": list(names), **record})

    publish(folder, into, [f"{_ARRAYS}/*.npy"])


def read_index(folder: Path) -> tuple[dict[str, Any], Ontology, Arrays]:
    """The arrays stay on disk until they are used."""
    if not os.path.isfile(folder / RECORD):  # noqa: PTH113 (Path raises on a name that is too long)
        cause = f"{folder} is not an index." if os.path.lexists(folder) else f"{folder} does not exist."
        raise InputError(cause, "Give the folder that `fairmark baseline retrieval index` has written.")
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] != FORMAT:
            raise InputError(f"{folder} is not an index of fairmark's.", "Check the path.")
        check_version(folder, record["format_version"], FORMAT_VERSION)
        arrays = {
            name: np.asarray(np.load(folder / _ARRAYS / f"{Path(name).name}.npy", "r")) for name in record["arrays"]
        }
        return record, Ontology(**json.loads((folder / _TERMS).read_bytes())), arrays
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise damaged(folder, error) from None


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"The index {folder} is damaged ({error}).", "Restore it, or build it again.")
