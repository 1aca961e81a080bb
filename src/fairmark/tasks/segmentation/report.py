"""The figure and the sentences that segmentation adds to a report."""

from __future__ import annotations

import numpy as np

from fairmark.core.columns import as_columns
from fairmark.core.combine import ALL
from fairmark.core.errors import some
from fairmark.core.scores import PROTOCOL, TARGET_CONVENTION, Figure, Scores, protocol_sentence
from fairmark.core.status import Status
from fairmark.core.strata import modalities_of
from fairmark.io.volumes.colours import label_text
from fairmark.tasks.segmentation.case import needs_spacing
from fairmark.tasks.segmentation.labels import EVERY_LABEL
from fairmark.tasks.segmentation.lesions import is_lesion_wise

_ABSENT = {
    "skip": "A structure that a case's truth lacks was left out of that case, whether it was submitted or not.",
    "penalise": "A structure that a case's truth lacks scored the worst value if submitted, and was left out if not.",
    "score": "A structure that a case's truth lacks scored the worst value if it was submitted, and the best if not.",
    "defined": "A structure that a case's truth lacks was scored only by the metrics that need no truth.",
}
_AVERAGES = {
    "cases": "The value over all targets is the mean over the cases of each case's mean over its structures.",
    "cases-or-zero": "The value over all targets is the mean over the cases of each case's mean over its structures. "
    "A case with none on either side counted as 0.",
}
_SLICES = {
    "truth": " It is scored only in the slices that its truth spans.",
    "truth-but-last": " It is scored only in the slices that its truth spans, without the last.",
}
_UNANNOTATED = " One that has no file in a case's truth was taken to be unannotated, and was left out of that case."


def annotation_counts(scores: Scores) -> Figure:
    """Figure 1 of the VISCERAL paper."""
    annotated = scores.statuses.max(axis=(0, 3)) >= Status.INVALID
    modalities = modalities_of(scores.strata) or [""] * len(scores.cases)
    rows = [
        (modality or "not stated", target, cases)
        for modality in sorted(set(modalities))
        for target, cases in zip(
            scores.targets, annotated[[m == modality for m in modalities]].sum(axis=0).tolist(), strict=True
        )
        if target != ALL
    ]
    columns = as_columns(("modality", "target", "cases"), rows)
    return Figure("Cases that annotate each structure", "bars", columns, x="target", y="cases", series="modality")


def conventions(scores: Scores) -> dict[str, str]:
    options, labels = scores.options, scores.options.get("labels", {})
    # If the truth lacks nothing, the rule changes no value. A key for each rule lets such results be joined.
    absent = (
        "absent" if _truth_lacks_some(scores) else f"absent {options.get('absent'), options.get('skips_unannotated')}"
    )
    sentences = {
        f"protocol {options.get(PROTOCOL, {}).get('name')}": protocol_sentence(scores),
        "missing": "A case that was not submitted or could not be used scored the worst value, as did a missed "
        "structure wherever the metric is undefined for it.",
        absent: _ABSENT.get(options.get("absent", ""), "") + _UNANNOTATED * options.get("skips_unannotated", False),
        "ignore": ""
        if labels.get("ignore") is None
        else f"Voxels with the truth's label {labels['ignore']} were ignored.",
    }
    sentences["average"] = _AVERAGES.get(options.get("average") or "", "")
    sentences["decimals"] = (
        "" if options.get("decimals") is None else f"Scores were rounded to {options['decimals']} decimals."
    )
    if any(map(is_lesion_wise, scores.metrics)):
        sentences["instances"] = "Each label of a structure was one object." * (options.get("instances") == "labels")
    if (background := labels.get("background_label", 0)) != 0:
        sentences["background"] = "" if background is None else f"The background is label {label_text(background)}."
    # These two say how one submission was read, so a result without them can be ranked beside it.
    if options.get("resample"):
        sentences["resample"] = "Submissions on another grid were resampled onto the truth's by nearest neighbour."
    if options.get("threshold") is not None:
        sentences[f"threshold {options['threshold']}"] = (
            f"Probability maps were thresholded at {options['threshold']:g}."
        )
    if options.get("in_pixels") and any(map(needs_spacing, scores.metrics)):
        sentences["pixels"] = "The images state no spacing, so distances, tolerances and sizes are in pixels."
    sentences |= _of_rules_version(scores)
    has_bare_nsd = any(metric.settings.get("tolerance", 0) is None for metric in scores.metrics)
    sentences |= {TARGET_CONVENTION + target: "" for target in scores.targets if target != ALL}
    for structure in labels.get("structures", ()):
        name, members = structure["name"], sorted(map(label_text, structure["members"]))
        made_of = some((f"label {member}" if member.isdigit() else member for member in members), len(members))
        made_of = "every label" if EVERY_LABEL in members else made_of
        cut = _SLICES.get(structure.get("slices", ""), "")
        sentences[TARGET_CONVENTION + name] = "" if members == [name] and not cut else f"{name} is {made_of}.{cut}"
        if has_bare_nsd and structure["tolerance"] is not None:
            sentences[f"{TARGET_CONVENTION}{name}: tolerance"] = (
                f"The tolerance of {name} is {structure['tolerance']:g} mm."
            )
    return sentences


def _truth_lacks_some(scores: Scores) -> bool:
    return bool(np.isin(scores.statuses, (Status.ABSENT, Status.SPURIOUS)).any())


def _of_rules_version(scores: Scores) -> dict[str, str]:
    """Each sentence is given only where its rule changes a value, so that other results can still be joined."""
    is_current, rule, sentences = scores.options.get("rules_version", 1) > 1, scores.options.get("absent", "skip"), {}
    if any(metric.settings.get("min_size") or metric.settings.get("min_volume") for metric in scores.metrics):
        sentences["least lesion size"] = (
            "The minimum lesion size applied only to the truth; a false lesion counted whatever its size."
            if is_current
            else "The minimum lesion size applied to the truth and to the submissions."
        )
    for metric in scores.metrics if rule != "skip" and _truth_lacks_some(scores) else ():
        if (kind := metric.without_truth) != "worst":
            current = "had no value" if kind != "computed" else "was computed as usual"
            what = current if is_current else "scored the worst value if it was submitted"
            sentences[f"{metric} without truth"] = f"Where the truth lacks a structure, {metric} {what}."
    return sentences
