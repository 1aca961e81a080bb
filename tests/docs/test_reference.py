import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer

from fairmark import run_experiment
from fairmark.baselines.annotation.catalogue import MODELS
from fairmark.baselines.retrieval.methods import METHODS
from fairmark.challenge import file, scoring_file
from fairmark.challenge.creating import templates
from fairmark.cli.main import app
from fairmark.compat.evaluate_segmentation import call, codes
from fairmark.compat.trec_eval.call import FLAGS
from fairmark.compat.trec_eval.measures import MEASURES
from fairmark.core import limits
from fairmark.core.columns import FIXED_COLUMNS
from fairmark.formats import experiment_file
from fairmark.formats.collections import headings
from fairmark.formats.labels import labels_from
from fairmark.formats.points import table
from fairmark.formats.retrieval.layouts import HEADINGS
from fairmark.formats.scores.headings import ROLES
from fairmark.tasks.segmentation.conventions import TOOLS
from tests.challenges import challenge_file
from tests.grids import coloured, f1_of, run
from tests.points import detect
from tests.support import CUBE, command, save_all, score, write
from tests.words import TRUTH, annotate

ROOT = Path(__file__).parents[1]


def test_every_option_column_and_limit_is_documented():
    scoring = typer.main.get_command(app).commands["score"].commands["segmentation"]
    options = [name for parameter in scoring.params for name in parameter.opts if name.startswith("-")]
    assert [name for name in options if f"`{name}" not in page("docs/segmentation.md")] == []
    assert [name for name in FIXED_COLUMNS if f"`{name}`" not in page("docs/results.md")] == []
    for limit in (limits.MAX_VOXELS, limits.MAX_SIDE, limits.MAX_PIXELS, limits.MAX_LABELS, limits.MAX_LABEL):
        assert f"| {limit:,} |" in page("docs/inputs.md")


@pytest.mark.parametrize(("name", "manual"), [("rank", "docs/ranking.md"), ("report", "docs/report.md")])
def test_every_option_of_rank_and_report_is_documented(name, manual):
    options = [name for parameter in typer.main.get_command(app).commands[name].params for name in parameter.opts]
    assert [name for name in options if name.startswith("-") and f"`{name}" not in page(manual)] == []


def test_the_limits_and_column_names_of_rank_are_documented():
    for limit in (limits.MAX_SCORES, limits.MAX_ALGORITHMS, limits.MAX_PAIRS, limits.MAX_RESAMPLES):
        assert f"| {limit:,} |" in page("docs/ranking.md")
    text = page("docs/ranking.md").replace("_", "")
    assert [name for names in ROLES.values() for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("tool", TOOLS)
def test_the_table_of_tools_gives_their_metrics(tool):
    metrics = score(CUBE, CUBE, (), spacing=(1, 1, 1), like=tool).metrics
    assert f"| `{tool}` | {', '.join(f'`{metric}`' for metric in metrics)} |" in page("docs/segmentation.md")


@pytest.mark.parametrize(
    ("names", "manual"),
    [(f"{verb} {task}", task) for verb in ("score", "check") for task in ("retrieval", "detection", "annotation")]
    + [("pool", "pooling"), ("fuse", "pooling"), ("sample", "sampling"), ("describe", "descriptors")]
    + [("baseline annotation", "models"), ("experiment", "experiments")]
    + [("serve", "hosting"), ("submit", "entering"), ("challenge try", "code"), ("challenge starter", "code")]
    + [(f"challenge {name}", "hosting") for name in ("create", "organiser", "restore")]
    + [(f"baseline {name}", "baselines") for name in ("segmentation", "consensus", "detection")]
    + [(f"baseline retrieval {name}", "case-retrieval") for name in ("index", "search")],
)
def test_every_option_of_the_other_commands_is_documented(names, manual):
    found = typer.main.get_command(app)
    for name in names.split():
        found = found.commands[name]
    options = [name for parameter in found.params for name in parameter.opts if name.startswith("-")]
    assert [name for name in options if f"`{name}" not in page(f"docs/{manual}.md")] == []


def test_trec_evals_flags_and_measures_and_the_limits_and_headings_of_runs_are_documented():
    names = [*(f"-{letter}`, `--{flag[0]}" for letter, flag in FLAGS.items()), *(f"{name}`" for name in MEASURES)]
    assert [name for name in names if f"`{name}" not in page("docs/trec-eval.md")] == []
    for limit in (limits.MAX_RUN_BYTES, limits.MAX_LINE_BYTES, limits.MAX_GRADE, limits.MAX_PREFERRED):
        assert f"| {limit:,} |" in page("docs/runs.md")
    text = re.sub("[_-]", "", page("docs/runs.md"))
    assert [name for names in HEADINGS.values() for name in names if f"`{name}`" not in text] == []


def test_evaluate_segmentations_flags_and_codes_are_documented():
    text = page("docs/evaluate-segmentation.md")
    assert [flag for flag in call.FLAGS if f"`{flag}" not in text] == []
    pairs = [f"`{code.symbol}`" + f" | `{code.metric}`" * bool(code.metric) for code in codes.CODES.values()]
    assert (len(pairs), [pair for pair in pairs if pair not in text]) == (28, [])


def test_the_limits_headings_and_evidence_of_detection_are_documented():
    for name in ("POINT_BYTES", "COORDINATE", "SITES", "HITS", "RIVALRY"):
        assert f"| {getattr(limits, f'MAX_{name}'):,} |" in page("docs/points.md")
    text = page("docs/points.md").replace("_", "")
    assert [name for names in table.HEADINGS.values() for name in names if f"`{name}`" not in text] == []
    columns = [name for rows in detect({"a": []}, {"a": []}).evidence.values() for name in rows.columns]
    assert [name for name in columns if f"`{name}`" not in page("docs/results.md")] == []


def test_the_limits_headings_and_evidence_of_annotation_are_documented():
    pages = {
        "collections": ("LABEL_BYTES", "WORDS", "SCORED_WORDS", "WORD_CELLS", "FOLDS"),
        "descriptors": ("PIXELS", "NATIVE_PIXELS"),
    }
    for manual, names in pages.items():
        assert [
            name for name in names if f"| {getattr(limits, f'MAX_{name}'):,} |" not in page(f"docs/{manual}.md")
        ] == []
    text = page("docs/collections.md").replace("_", "")
    assert [name for names in headings.HEADINGS.values() for name in names if f"`{name}`" not in text] == []
    assert [
        name for name in annotate(TRUTH).evidence["words"].columns if f"`{name}`" not in page("docs/results.md")
    ] == []


def test_every_model_setting_and_key_of_an_experiment_is_documented():
    names = [name for own, model in MODELS.items() for name in (own, model.__name__, *model().get_params())]
    assert [name for name in names if f"`{name}`" not in page("docs/models.md")] == []
    assert f"| {limits.MAX_KERNEL_IMAGES:,} |" in page("docs/models.md")
    keys = [
        key for name in ("COLLECTION", "SAMPLE", "DESCRIPTOR", "MODEL") for key in vars(experiment_file)[f"_{name}"]
    ]
    assert [key for key in keys if f"`{key}`" not in page("docs/experiments.md")] == []


def test_the_methods_and_limits_of_the_medical_baselines_are_documented():
    assert [name for name in METHODS if f"`{name}`" not in page("docs/case-retrieval.md")] == []
    pages = {"baselines": ("SCAN_VOXELS", "WORKING_VOXELS"), "case-retrieval": ("TERMS", "DEPTH", "FINDINGS")}
    for manual, names in pages.items():
        assert [
            name for name in names if f"| {getattr(limits, f'MAX_{name}'):,} |" not in page(f"docs/{manual}.md")
        ] == []


def test_every_key_of_a_challenge_is_documented_and_its_example_passes():
    tables = [*file.KEYS.values(), *scoring_file.OPTIONS.values(), *scoring_file.PHASE_KEYS.values()]
    keys = {key for own in (*tables, scoring_file.SCORING, scoring_file.OWN, scoring_file.RANKING) for key in own}
    text = "".join(page(f"docs/{name}.md") for name in ("challenges", "code", "judging"))
    assert [key for key in (*keys, *templates()) if not re.search(rf"[`[]{key}[`.\]]|\n{key} =", text)] == []
    challenge_file().write_text("\n".join(blocks("docs/challenges.md", "toml")))
    write("c/mine.py", *blocks("docs/challenges.md", "python"))
    assert "dice 1, hd95 0, excess 0" in command("challenge", "check", "c/challenge.toml").stdout


def test_the_sites_settings_and_calls_are_documented():
    from tests import sites  # noqa: F401, I001 (it starts Django)
    from fairmark.server import api, site

    assert [
        key for key in (*site.KEYS, *site.MAIL_KEYS) if not re.search(rf"`\[?{key}\]?`", page("docs/hosting.md"))
    ] == []
    paths = api.api.get_openapi_schema(path_prefix="")["paths"]
    calls = [f"`{method.upper()} {path}`" for path, methods in paths.items() for method in methods]
    assert (len(calls), [call for call in calls if call not in page("docs/entering.md")]) == (11, [])
