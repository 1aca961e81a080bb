"""An index is a folder. `index.json` has the cases, the settings and the size of each array. `terms.json` has the
ontology. `arrays/` holds NumPy files, none of which needs pickle. A scan takes about 0.6 bytes for each voxel.

A search needs only the index, and not the cases or the ontology's file. --out replaces an earlier index, and never
writes into a folder that holds other files.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.baselines.retrieval.reading.ontology import Ontology, spelled
from fairmark.core.errors import InputError
from fairmark.io.checksums import verify_sizes
from fairmark.io.features import Arrays, Fill, write_arrays
from fairmark.io.folders import check_folder, check_version, create, publish, write_record

FORMAT = "fairmark-index"
FORMAT_VERSION = 1
RECORD = "index.json"
_TERMS = "terms.json"
_ARRAYS = "arrays"
_AGAIN = "Restore it, or build it again."


def check_destination(folder: Path) -> None:
    check_folder(folder, RECORD, FORMAT, "an earlier index")


def write_index(folder: Path, ontology: Ontology, fill: Fill) -> None:
    def into(aside: Path) -> None:
        (aside / _ARRAYS).mkdir()
        record = write_arrays(aside / _ARRAYS, fill)
        with create(aside / _TERMS) as stream:
            terms = {"ids": ontology.ids, "parents": ontology.parents, "meanings": ontology.meanings}
            stream.write(json.dumps(terms, separators=(",", ":")))
        write_record(aside / RECORD, FORMAT, FORMAT_VERSION, record)

    publish(folder, into, [f"{_ARRAYS}/*.npy"])


def read_index(folder: Path) -> tuple[dict[str, Any], Ontology, Arrays]:
    """The arrays stay on disk until they are used."""
    if not os.path.isfile(folder / RECORD):  # noqa: PTH113 (Path raises on a name that is too long)
        cause = f"{folder} is not an index." if os.path.lexists(folder) else f"{folder} does not exist."
        raise InputError(cause, "Give the folder that `fairmark baseline retrieval index` has written.")
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] != FORMAT:
            raise InputError(f"{folder} is not a fairmark index.", "Check the path.")
        check_version(folder, record["format_version"], FORMAT_VERSION)
        arrays = {
            name: np.asarray(np.load(folder / _ARRAYS / f"{Path(name).name}.npy", "r")) for name in record["arrays"]
        }
        verify_sizes(folder / _ARRAYS, record.get("sizes", {}), _AGAIN)
        stored = json.loads((folder / _TERMS).read_bytes())
        ontology = Ontology(stored["ids"], stored["parents"], stored["meanings"])
        for text, terms in list(ontology.meanings.items()):  # an earlier release may have kept more of a spelling
            if not text.isascii() or text.endswith("."):
                ontology.meanings.setdefault(spelled(text), terms)
        return record, ontology, arrays
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise damaged(folder, error) from None


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"The index {folder} is damaged ({error}).", _AGAIN)
