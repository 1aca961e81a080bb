"""A truth can be COCO's JSON file of instances or of panoptic segments. An image is then named by its `file_name`, and
carries every category of which it has an object.

A truth or a submission can also be a JSON object with the words of each image: `{"a.jpg": ["sky", "sea"]}`. A
submission can give scores instead: `{"a.jpg": {"sky": 0.9}}`.

Against a COCO truth, a submission can be COCO's results, as JSON or as a table of ids. In these, and in any table of
boxes, a word's score is the score of its best detection.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from fairmark.core.errors import InputError
from fairmark.io.json_text import json_errors, without_repeats
from fairmark.io.sources import normal
from fairmark.tasks.annotation.collections.collection import Collection, NotLabelsError, image_name
from fairmark.tasks.annotation.collections.lists import refuse_vectors

_BULKY = ("segmentation", "bbox", "keypoints")


def parse_json(source: str, text: str) -> Any:
    def lean(entry: dict[str, Any]) -> dict[str, Any]:
        """Outlines are most of a COCO file."""
        for key in _BULKY if "category_id" in entry else ():
            entry.pop(key, None)
        return entry

    with json_errors(source):
        if '"category_id"' in text:  # a program wrote it, and it may be huge
            return json.loads(text, object_hook=lean)
        return json.loads(text, object_pairs_hook=without_repeats(source))


def read_object(source: str, given: Any, *, is_truth: bool) -> Collection:
    given = _as_mapping(given)
    if isinstance(given, Mapping) and "images" in given and given.keys() & {"annotations", "categories"}:
        collection = _coco(source, given, is_truth=is_truth)
    elif isinstance(given, list) and given and isinstance(given[0], Mapping) and "category_id" in given[0]:
        collection = _coco_results(source, given)
    elif isinstance(given, Mapping):
        collection = _by_image(source, given)
    else:
        raise NotLabelsError(
            f"{source} holds no images with their words.", "Give a table, COCO's JSON, or a list of words by image."
        )
    if is_truth and (collection.scored or collection.by_ids):
        raise InputError(
            f"{source} holds predictions, not a ground truth.", "Give the truth first, and then the submissions."
        )
    if is_truth and collection.faults:
        raise next(iter(collection.faults.values()))
    return collection


def _as_mapping(given: Any) -> Any:
    """A pandas Series is one."""
    return given.to_dict() if hasattr(given, "iloc") else given


def _coco(source: str, document: Mapping[str, Any], *, is_truth: bool) -> Collection:
    """An image carries each category of which it has an object, a crowd or a segment."""
    names = {
        "image": _names(source, document, "images", ("file_name", "coco_url")),
        "word": _names(source, document, "categories", ("name",)),
    }
    images: dict[str, dict[str, float]] = {name: {} for name in names["image"].values()}
    for number, entry in enumerate(_entries(source, document, "annotations"), 1):
        for part in entry["segments_info"] if isinstance(entry.get("segments_info"), list) else [entry]:
            found = []
            for kind, key, holder in (("image", "image_id", entry), ("word", "category_id", part)):
                if not isinstance(holder, Mapping) or str(holder.get(key)) not in names[kind]:
                    cause = f"{source}, annotation {number:,}: its {key} is missing, or not in the file's list."
                    raise InputError(cause, "Correct it, or delete the annotation.")
                found.append(names[kind][str(holder[key])])
            _keep_best(images[found[0]], found[1], {} if is_truth else part, f"{source}, annotation {number:,}")
    return replace(_valued(source, images, names["word"].values()), ids=names)


def _keep_best(scores: dict[str, float], word: str, detection: Mapping[str, Any], place: str) -> None:
    score: Any = detection.get("score", 1)
    if not _is_score(score):
        raise InputError(f"{place}: {score!r} is not a score.", "Give a number.")
    scores[word] = max(score, scores.get(word, score))


def _entries(source: str, document: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    entries = document.get(key)
    if not isinstance(entries, list) or not all(isinstance(entry, Mapping) for entry in entries):
        raise NotLabelsError(f"{source} has no list of {key}.", "Give COCO's file of instances.")
    return entries


def _names(source: str, document: Mapping[str, Any], key: str, fields: tuple[str, ...]) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, entry in enumerate(_entries(source, document, key), 1):
        name = next((str(entry[field]).strip() for field in fields if entry.get(field) not in (None, "")), "")
        if "id" not in entry or not name:
            raise InputError(f"{source}: entry {number:,} of {key} has no id or no {fields[0]}.", "Give it both.")
        name = normal(image_name(name) if key == "images" else name)
        if names.setdefault(str(entry["id"]), name) != name:
            raise InputError(f"{source}: two {key} have the id {entry['id']}.", "Give each a different id.")
    return names


def _coco_results(source: str, entries: list[Any]) -> Collection:
    images: dict[str, dict[str, float]] = {}
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, Mapping) and {"image_id", "category_id"} <= entry.keys()):
            raise InputError(f"{source}: result {number:,} has no image_id or no category_id.", "Give it both.")
        _keep_best(
            images.setdefault(str(entry["image_id"]), {}),
            str(entry["category_id"]),
            entry,
            f"{source}, result {number:,}",
        )
    return replace(_valued(source, images), by_ids=True)


def _by_image(source: str, given: Mapping[Any, Any]) -> Collection:
    images: dict[str, dict[str, float]] = {}
    faults, lists = {}, []
    for key, words in given.items():
        image = normal(image_name(str(key)))
        if image in images:
            raise InputError(f"{source} has the image {image} twice.", "Keep one.")
        pairs = _pairs(words)
        lists.append([word for word, _ in pairs] if not isinstance(_as_mapping(words), Mapping) else [])
        if not all(isinstance(word, str) or hasattr(word, "__index__") or _is_whole(word) for word, _ in pairs):
            raise NotLabelsError(f"{source}: {image} has no words.", "Give a list of words, or a score for each word.")
        images[image] = {normal(str(word).strip()): score for word, score in pairs if str(word).strip()}
        for word, score in pairs:
            if not _is_score(score):
                faults[image] = InputError(f"{source}, {image}, {word}: {score!r} is not a score.", "Give a number.")
                images[image] = {}
    refuse_vectors(source, lists)
    return replace(_valued(source, images), faults=faults)


def _pairs(words: Any) -> list[tuple[Any, Any]]:
    """From a word, a list of words or of words with their scores, or scores by word."""
    words = _as_mapping(words)
    words = words.tolist() if hasattr(words, "tolist") else words
    if isinstance(words, Mapping):
        return list(words.items())
    if words is None or (isinstance(words, float) and math.isnan(words)):
        return []
    listed = words if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    return [(item[0], item[1]) if isinstance(item, tuple | list) and len(item) == 2 else (item, 1) for item in listed]


def _is_whole(word: object) -> bool:
    return isinstance(word, float) and word.is_integer()


def _is_score(value: Any) -> bool:
    value = value.item() if getattr(value, "shape", None) == () else value
    return isinstance(value, int | float) and (abs(value) < 1e308 or value in (math.inf, -math.inf))


def _valued(source: str, images: dict[str, dict[str, float]], declared: Iterable[str] = ()) -> Collection:
    if any(value not in (-1, 0, 1) for scores in images.values() for value in scores.values()):
        return replace(Collection.of(source, images, declared), scored=True)
    words = [*declared, *(word for scores in images.values() for word in scores)]
    given = {image: {word: 1 for word in scores if scores[word] == 1} for image, scores in images.items()}
    says_no = any(value != 1 for scores in images.values() for value in scores.values())
    return replace(
        Collection.of(source, given, words), is_wide=says_no and all(images.values()) and len(set(words)) == 1
    )
