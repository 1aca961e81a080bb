"""The page of statistical methods."""

from docs.tools.markdown import module_text

SOURCE = "the docstrings of `fairmark.ranking`"
_SECTIONS = {
    "Units": ["units"],
    "The bootstrap": ["bootstrap"],
    "Confidence intervals": ["intervals"],
    "Tests": ["randomisation", "differences"],
    "Many pairs": ["comparisons"],
    "Training runs": ["repeats"],
    "AUROC": ["slopes"],
    "Mean average precision of boxes": ["jackknife"],
    "Ranking schemes": ["schemes"],
    "The mean rank": ["consensus"],
    "Non-inferiority": ["claims.margins"],
    "Subgroups": ["claims.subgroups", "claims.gaps"],
    "Raters": ["claims.panel"],
    "Sample size": ["claims.power"],
}


def parts() -> list[str]:
    found = [
        "# Statistical methods",
        "This page says how each figure of a ranking is computed. Read [what a verdict means]"
        "(../explanations/verdicts.md) first. The measured error rates are among the [benchmarks](benchmarks.md).",
    ]
    for heading, modules in _SECTIONS.items():
        found += [f"## {heading}", module_text(*(f"ranking.{name}" for name in modules))]
    return found
