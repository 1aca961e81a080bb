"""Values that can be read in two ways are refused, and the error says what to put in `--labels`:

- **The truth has a possible void value.** This is 255 or 65535 if the other labels start at 20 or less, or if no
  submission has it; or Pascal VOC's outline colour. It could mark pixels to ignore (`ignore = 255`), or a structure.
- **One value other than 0 fills nine tenths of the border** in most of the truth's pictures, not counting those with
  only one value. It could be the background (`background = 255`), or a structure.
- **The submitted pictures use different labels from the truth**, such as 1 and 2 against 128 and 255. Any label could
  stand for any structure.
- **An unknown label takes the place of a structure that is never predicted**, such as 3 in place of BraTS's old label
  4. They could be one structure or two. Arrays and the entries of a hosted challenge are scored as they are.
- **One colour has different indices in different palettes.** The labels could be the indices or the colours.
- **A mask of 0 and 255 is compared with a truth that has several structures.** It could show any or all of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from fairmark.core.errors import InputError, Message, some
from fairmark.io.volumes.colours import FIRST_COLOUR, colour_text, label_text
from fairmark.tasks.segmentation.layout import Cases
from fairmark.tasks.segmentation.reading import CaseReading
from fairmark.tasks.segmentation.shades import WHITE
from fairmark.tasks.segmentation.structures import HIGHEST_CLASS, ON_VALUES, Structures
from fairmark.tasks.segmentation.values import Values, lone_on_value

_AS_THE_TRUTH = "Save it with the truth's values."
_VOC_VOID = FIRST_COLOUR | 0xE0E0C0  # the colour in which Pascal VOC's palette shows 255


def values_of(readings: Iterable[CaseReading | None]) -> list[Values]:
    return [values for reading in readings if reading and not reading.errors for values in reading.values]


def binary_label(truth: Sequence[Values], structures: Structures) -> int | None:
    """The label under which binary masks are scored, if each of the truth's label maps is one or is empty."""
    held = [[label for label in values.labels if label != structures.ignore] for values in truth if values.is_label_map]
    labels = [lone_on_value(found) for found in held if found]
    return None if None in labels else min(filter(None, labels), default=None)


def truth_errors(truth: Sequence[Values], structures: Structures) -> Iterator[InputError]:
    pictures = [values for values in truth if values.is_picture and values.border is not None]
    for border, times in Counter(values.border for values in pictures).most_common(1):
        if border and 2 * times > len(pictures) and not structures.explains(border):
            yield _border_error(next(values for values in pictures if values.border == border), border)
            return
    labels = _labels(truth)
    for void in _possible_voids(truth, structures):
        if void == _VOC_VOID:
            yield _void_error(labels[void], void, "in which Pascal VOC draws its outlines")
            return
        if counted := [label for label in labels if 0 <= label <= HIGHEST_CLASS]:
            yield _void_error(labels[void], void, f"and the truth's other labels start at {min(counted)}")
            return
    strays = [label for label in labels if label != WHITE and not structures.explains(label)]
    if strays and (noisy := [values.file for values in truth if values.was_denoised]):
        yield InputError(
            f"{noisy[0]} is a black and white mask with noise, but {labels[strays[0]]} holds {some(strays, 3)}, "
            "which may be noise or structures.",
            Message("Binarise all the files with {threshold} 128, or name the structures in {labels}."),
        )
    yield from _palette_errors(truth, (), structures)
    yield from _stale_table_errors(truth, structures)


def _border_error(picture: Values, border: int) -> InputError:
    colours, shown = dict(picture.colours), _in_toml(border)
    mend = f"background = {shown}, or NAME = {shown} if it is a structure."
    if colours.get(border) == 0 and colours.get(0):
        mend += (
            f" Its palette shows {border} as black. To use the colours as labels, "
            f'write NAME = "{colour_text(colours[0])}".'
        )
    return InputError(
        f"{picture.file}: {label_text(border)} fills the border, as in most of the truth's pictures, so that may be "
        "the background, and 0 a structure.",
        _in_a_file(mend),
    )


def _in_a_file(what: str, for_entrants: str | None = None) -> Message:
    return Message("Pass {labels} with a .toml file that says {}", what, for_entrants=for_entrants)


def _with_labels(before: str, after: str) -> Message:
    return Message("{} {labels} {}", before, after, for_entrants=f"{before} the list of labels {after}")


def _possible_voids(truth: Sequence[Values], structures: Structures) -> list[int]:
    labels = _labels(truth)
    if len(labels) < 2 or binary_label(truth, structures) is not None:
        return []
    voids = (*ON_VALUES[1:], _VOC_VOID)
    return [void for void in voids if void in labels and void - 1 not in labels and not structures.explains(void)]


def _void_error(file: str, void: int, reason: str) -> InputError:
    return InputError(
        f"{file} holds {label_text(void)}, {reason}. So it may mark void pixels that are not to be scored, or a "
        "structure.",
        _in_a_file(f"ignore = {_in_toml(void)}, or NAME = {_in_toml(void)} if it is a structure."),
    )


def unanswered_value_errors(
    given: Sequence[Values], truth: Sequence[Values], structures: Structures
) -> Iterator[InputError]:
    """Errors for a value of the truth that no submission has, as it may not be a structure."""
    labels, in_truth = _labels(given), _labels(truth)
    for void in _possible_voids(truth, structures):
        if labels and void not in labels:
            yield _void_error(in_truth[void], void, "which no submission has")
        elif list(labels) == [void] and (
            others := [label for label in in_truth if label != void and not structures.explains(label)]
        ):
            yield InputError(
                f"The submissions are masks of 0 and {label_text(void)} alone, but {in_truth[others[0]]} also holds "
                f"{label_text(others[0])}. That may be void, part of the mask, or another structure.",
                _in_a_file(
                    f"one of these: ignore = {_in_toml(others[0])}, NAME = [{_in_toml(others[0])}, "
                    f"{_in_toml(void)}], or NAME = {_in_toml(others[0])}."
                ),
            )


def submission_errors(
    name: str, given: Sequence[Values], truth: Sequence[Values], structures: Structures, targets: Collection[str]
) -> Iterator[InputError]:
    """Errors for values that clearly mean something else than they do in the truth."""
    labels, in_truth = _labels(given), _labels(truth)
    is_binary = binary_label(truth, structures) is not None
    unknown = [
        label
        for label in labels
        if label  # where the truth has another background and no 0, a submission's 0 is background too
        and not (structures.explains(label) or label_text(label) in targets or (is_binary and label in ON_VALUES))
    ]
    lone = {lone_on_value(values.labels) for values in given if values.is_label_map}
    in_pictures = all(values.is_picture for values in given if values.is_label_map)
    if unknown and in_pictures and not any(values.has_background for values in given):
        cause = _with_labels(
            f"{name} never holds the background that", f"states, but {labels[unknown[0]]} holds {unknown[0]}."
        )
        yield InputError(cause, _AS_THE_TRUTH)
    elif unknown and in_pictures and _share_no_structure(unknown, labels, in_truth):
        drawn = set(unknown) - {values.border for values in given} or unknown
        together = ", ".join(_in_toml(min(side)) for side in (in_truth, drawn) if side)
        line = f"NAME = [{together}]" if in_truth else f'"{next(iter(targets), "NAME")}" = {together}'
        yield InputError(
            f"{name} has the labels {some(map(label_text, sorted(labels)))}, and the truth has "
            f"{some(map(label_text, sorted(in_truth) or targets))}, so it is not known which are the same structure.",
            _in_a_file(
                f"which labels belong together, such as {line}. "
                "If that file lists colours, palette pictures are read by colour.",
                _AS_THE_TRUTH,
            ),
        )
    elif (on := [label for label in unknown if label in lone]) and any(label in ON_VALUES for label in in_truth):
        yield InputError(
            f"{name} has masks of 0 and {on[0]} alone, but the truth has several structures and none is {on[0]}.",
            Message(
                "{} Or pass {labels} with a .toml file that says what it shows, such as NAME = [1, 2, 255].",
                _AS_THE_TRUTH,
                for_entrants=_AS_THE_TRUTH,
            ),
        )
    else:
        yield from _palette_errors(truth, given, structures)
        yield from _stale_table_errors(given, structures)


def lone_file_errors(
    entry: Cases, readings: Sequence[CaseReading | None], targets: Collection[str]
) -> Iterator[InputError]:
    """A lone file in each case's folder was taken for the label map. With one label, it may be one structure's mask."""
    shown = {target for reading in readings if reading for target in reading.shown}
    if len(shown) == 1 < len(targets) and (lone := [case.all()[0] for case in entry.values() if case.is_guessed_map]):
        yield InputError(
            f"{lone[0]} holds one label, so it may be the case's label map or one structure's mask.",
            Message(
                "Name a label map after its case, or pass {labels} with the file's name and the structure's number.",
                for_entrants="Name a label map after its case.",
            ),
        )


def _share_no_structure(unknown: Collection[int], labels: Collection[int], in_truth: Collection[int]) -> bool:
    """Black and white are in every scale of greys, so 255 alone does not show that two scales are the same."""
    if len(unknown) == len(labels):
        return True
    return set(labels) - set(unknown) <= {0, WHITE} and bool(set(in_truth) - set(labels))


def _labels(files: Iterable[Values]) -> dict[int, str]:
    """The labels of the label maps, each with the first file that holds it."""
    found: dict[int, str] = {}
    for values in files:
        for label in values.labels if values.is_label_map else ():
            found.setdefault(label, values.file)
    return found


def _palette_errors(truth: Sequence[Values], given: Sequence[Values], structures: Structures) -> Iterator[InputError]:
    """A palette's index is the label. That is ambiguous if a colour moves to an index that had another colour."""
    shown: dict[int, set[int]] = {}
    indices: dict[int, dict[int, str]] = {}
    for values in (*truth, *given):
        for index, colour in values.colours:
            shown.setdefault(index, set()).add(colour)
            indices.setdefault(colour, {}).setdefault(index, values.file)
    for colour, places in indices.items():
        if not structures.by_colour and all(structures.mentions(index) for index in places if index):
            continue  # --labels names the indices
        if len(set(places.values())) > 1 and any(len(shown[index]) > 1 for index in places if index < FIRST_COLOUR):
            (first, one), *_, (second, other) = places.items()
            submitted = other if any(values.file == other for values in given) else "A picture"
            cause = Message(
                "{} stores the colour {} as {}, and {} stores it as {}. So the labels may be the palettes' indices, "
                "or their colours.",
                *(one, colour_text(colour), label_text(first), other, label_text(second)),
                for_entrants=f"{submitted} stores a colour under another index than the other pictures do.",
            )
            yield InputError(
                cause, _in_a_file('NAME = "#ff0000" for a colour, or NAME = 1 for an index.', _AS_THE_TRUTH)
            )
            return


def _stale_table_errors(files: Sequence[Values], structures: Structures) -> Iterator[InputError]:
    """A script that renumbers a label map often keeps its header, and with it a table that is no longer true."""
    held = [(values.file, label, key) for values in files for label, key in values.header_names]
    if all(structures.mentions(label) for _, label, _ in held):
        for file, label, key in held:
            if isinstance(key, str) and not structures.mentions(key):
                name = some(structures.names(label)) or "ignored"
                yield InputError(
                    _with_labels(
                        f"The table in the header of {file} calls label {label} {key}, and",
                        f"calls it {name}. The table may be left over from another file.",
                    ),
                    Message(
                        "If it is, save the file without the header extension that holds the table. If not, "
                        "add {} to {labels}.",
                        key,
                        for_entrants="If it is, save the file without the header extension that holds the table.",
                    ),
                )
                return


def _in_toml(label: int) -> str:
    return f'"{label_text(label)}"' if label >= FIRST_COLOUR else str(label)
