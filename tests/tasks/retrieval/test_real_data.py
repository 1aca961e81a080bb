import pytest

import fairmark
from fairmark.tasks.retrieval.metrics import CATALOGUE
from tests.support import command

RUNS = ["CUNI_EN_Run.3", "FDUSGInfo_EN_Run.1", "GRIUM_EN_Run.1", "KUCS_EN_Run.1", "TeamHCMUS_EN_Run.1"]
KINDS = [("bin", "", []), ("graded", ".ndcg", ["-m", "ndcg_cut"])]


def files(data, run, kind, suffix):
    folder = data / "clef_ehealth2015"
    official = (folder / f"official/{run}.dat{suffix}").read_text()
    return folder / f"qrels.eng.clef2015.qtest.{kind}.txt", folder / f"runs/{run}.dat.gz", official


@pytest.mark.parametrize(("kind", "suffix", "flags"), KINDS)
@pytest.mark.parametrize("run", RUNS)
def test_trec_eval_prints_the_official_output_of_clef_ehealth(data, run, kind, suffix, flags):
    *paths, official = files(data, run, kind, suffix)
    assert command("trec-eval", "-q", "-c", "-M1000", *flags, *paths).stdout == official


@pytest.mark.parametrize(("kind", "suffix", "flags"), KINDS)
@pytest.mark.parametrize("run", RUNS)
def test_scores_are_the_official_figures_of_clef_ehealth(data, run, kind, suffix, flags):
    *paths, official = files(data, run, kind, suffix)
    rows = [line.split() for line in official.splitlines() if not line.startswith(("num_", "runid"))]
    expected = {(str(CATALOGUE.read(name)), topic): value for name, topic, value in rows}
    scores = fairmark.score_retrieval(*paths, metrics=[name for name, _ in expected])
    found = {(metric, case): value for _, case, _, metric, value, _ in scores.rows()}
    found |= {(str(metric), "all"): scores.value(str(metric)) for metric in scores.metrics}
    assert len(expected) > 600
    assert {key: f"{found[key]:.4f}" for key in expected} == expected
