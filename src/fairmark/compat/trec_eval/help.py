"""What -h prints."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from fairmark.compat.trec_eval.call import FLAGS, Call
from fairmark.compat.trec_eval.measures import GROUPS, MEASURES
from fairmark.compat.trec_eval.requests import chosen
from fairmark.tasks.retrieval.versions import RELEASES

_SHARES = {
    "simp": "The share of all preferences that is fulfilled",
    "pair": "The share of a pair's preferences that is fulfilled, averaged over pairs",
    "avgjg": "The share of a group's preferences that is fulfilled, averaged over groups",
    "avgjg_Rnonrel": "As prefs_avgjg, with as many non-relevant documents as relevant ones",
}
_SCOPES = {"": "", "_ret": ", where both documents are retrieved", "_imp": ", where either document is retrieved"}
_SENTENCES = {
    "runid": "The tag of the run's last line.",
    "num_q": "The number of topics in the means.",
    "num_ret": "Documents retrieved.",
    "num_rel": "Documents judged relevant: R.",
    "num_rel_ret": "Relevant documents retrieved: hits.",
    "map": "Average precision.",
    "gm_map": "The geometric mean of average precision.",
    "Rprec": "Precision at rank R.",
    "bpref": "How seldom a judged non-relevant document stands above a relevant one.",
    "recip_rank": "1 over the rank of the first hit.",
    "iprec_at_recall": "The best precision from a recall on.",
    "P": "Precision at a rank.",
    "relstring": "The first grades; - has none, . a negative one, > one above 9.",
    "recall": "Recall at a rank.",
    "infAP": "Average precision, inferred from a sampled pool.",
    "gm_bpref": "The geometric mean of bpref.",
    "Rprec_mult": "Precision at a multiple of R.",
    "utility": "Hits, other retrieved, other relevant and remaining documents, each times its worth.",
    "11pt_avg": "The mean of iprec_at_recall.",
    "binG": "Hits, discounted by the misses above them, over R.",
    "G": "Gains, discounted by the lag behind the ideal ranking.",
    "dcg": "Discounted cumulative gain.",
    "ideal_dcg": "The dcg of the ideal ranking.",
    "ndcg": "Discounted cumulative gain, over that of the ideal ranking.",
    "ndcg_rel": "The mean ndcg at the documents that have a gain.",
    "Rndcg": "The mean ndcg at the ranks where the ideal gain drops.",
    "ndcg_cut": "ndcg at a rank.",
    "map_cut": "Average precision of the hits down to a rank.",
    "relative_P": "Hits down to a rank, over the most there can be.",
    "success": "1 if there is a hit down to a rank.",
    "set_P": "Precision of all that is retrieved.",
    "set_relative_P": "Hits, over the most there can be.",
    "set_recall": "Recall of all that is retrieved.",
    "set_map": "set_P times set_recall.",
    "set_F": "The harmonic mean of set_P and set_recall, with a weight for recall.",
    "num_nonrel_judged_ret": "Retrieved documents judged non-relevant.",
    "map_avgjg": "map, averaged over groups.",
    "P_avgjg": "P, averaged over groups.",
    "Rprec_mult_avgjg": "Rprec_mult, averaged over groups.",
    "yaap": "The log odds of a smoothed average precision.",
    "rbp": "Rank-biased precision.",
    "rbp_resid": "What unjudged documents could add to rbp.",
    "unj": "The share of the ranks down to one that is not judged.",
    "prefs_num_prefs_poss": "Preferences.",
    "prefs_num_prefs_ful": "Preferences that are fulfilled.",
    "prefs_num_prefs_ful_ret": "Preferences that are fulfilled, with both documents retrieved.",
    **{f"prefs_{name}{scope}": f"{what}{where}." for scope, where in _SCOPES.items() for name, what in _SHARES.items()},
}


def help_lines(call: Call) -> Iterator[str]:
    yield "Usage: fairmark trec-eval [FLAGS] QRELS RUN\n"
    yield "  Print what trec_eval 9.0.8 prints. Either file may be gzipped, or - for standard input.\n\nFlags:"
    for letter, (name, takes, sentence) in FLAGS.items():
        yield f"  -{letter}, --{name} {takes}".rstrip() + f"\n        {sentence}"
    yield "  --like trec_eval-10\n        Follow trec_eval 10.0, which has the measures marked *.\n\nMeasures:"
    if not call.measures:
        names = ", ".join(measure.name + "*" * (measure.since > 9) for measure in MEASURES.values())
        yield textwrap.fill(names, 100, initial_indent="  ", subsequent_indent="  ")
        yield f"\nGroups:\n  {', '.join(GROUPS)}"
    for measure in chosen(call, max(RELEASES)) if call.measures else ():
        default = ".GRADE=GAIN,..." if measure.takes == "gains" else f".{measure.default}" * bool(measure.default)
        yield f"  {measure.name}{default}{'*' * (measure.since > 9)}\n        {_SENTENCES[measure.name]}"
