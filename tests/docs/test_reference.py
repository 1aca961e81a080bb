"""The reference pages name every option, key, heading and column that the code has."""

import re

import pytest
import typer

from docs.tools.pages.commands import commands_in
from fairmark.baselines.annotation.catalogue import MODELS
from fairmark.baselines.retrieval.methods import METHODS
from fairmark.challenge import file, scoring_file
from fairmark.challenge.creating import templates
from fairmark.cli.main import app
from fairmark.compat.evaluate_segmentation import call, codes
from fairmark.compat.trec_eval.call import FLAGS
from fairmark.compat.trec_eval.measures import MEASURES
from fairmark.core.columns import FIXED_COLUMNS
from fairmark.io.scores.headings import ROLES
from fairmark.study.experiments import file as experiment_file
from fairmark.tasks import protocols, task_names
from fairmark.tasks.annotation.collections import headings
from fairmark.tasks.detection.points import table
from fairmark.tasks.retrieval.reading.layouts import HEADINGS
from tests.docs.pages import page
from tests.points import detect
from tests.support import CUBE, score
from tests.words import TRUTH, annotate

COMMANDS = dict(commands_in(typer.main.get_command(app)))
# The page that explains a command's options, by the command's first words. commands.md only lists them.
PAGES = {
    **{f"{verb} {task}": task for verb in ("score", "check") for task in task_names()},
    **{f"raters {task}": f"claims {task}" for task in task_names()},
    **dict.fromkeys(["baseline segmentation", "baseline consensus", "baseline detection"], "baselines"),
    **dict.fromkeys(["challenge try", "challenge starter"], "code"),
    **dict.fromkeys(["challenge", "serve", "worker", "demo"], "hosting large-sites"),
    **dict.fromkeys(["pool", "fuse"], "pooling"),
    "baseline annotation": "models",
    "baseline retrieval": "case-retrieval",
    "describe": "descriptors",
    "evaluate-segmentation": "evaluate-segmentation",
    "experiment": "experiments",
    "metrics": "commands",
    "power": "claims",
    "protocol": "protocols",
    "rank": "ranking",
    "report": "report",
    "sample": "sampling",
    "submit": "entering",
    "trec-eval": "trec-eval",
    "view": "viewer",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    names = next(names for start, names in PAGES.items() if command.startswith(start))
    text = "".join(page(f"docs/{name}.md") for name in names.split())
    options = [name for own in COMMANDS[command].params if not own.hidden for name in own.opts if name[0] == "-"]
    assert [name for name in options if not re.search(rf"`[^`\n]*{name}\b", text)] == []


def test_the_columns_of_results_are_documented():
    assert [name for name in FIXED_COLUMNS if f"`{name}`" not in page("docs/results.md")] == []


def test_the_column_names_of_rank_are_documented():
    text = page("docs/ranking.md").replace("_", "")
    assert [name for names in ROLES.values() for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("tool", ["nnunet", "medpy", "monai", "surface-distance", "visceral"])
def test_the_table_of_tools_gives_their_metrics(tool):
    metrics = score(CUBE, CUBE, (), spacing=(1, 1, 1), like=tool).metrics
    assert f"| `{tool}` | {', '.join(f'`{metric}`' for metric in metrics)} |" in page("docs/segmentation.md")


def test_every_protocol_and_key_of_one_is_documented():
    text = page("docs/protocols.md") + page("docs/segmentation.md") + page("docs/boxes.md")
    names = (*protocols.shipped(), *protocols.KEYS, *protocols.ranking_keys())
    assert [name for name in names if not re.search(rf"`\[?{name}\]?`", text)] == []


def test_trec_evals_flags_and_measures_and_the_headings_of_runs_are_documented():
    names = [*(f"-{letter}`, `--{flag[0]}" for letter, flag in FLAGS.items()), *(f"{name}`" for name in MEASURES)]
    assert [name for name in names if f"`{name}" not in page("docs/trec-eval.md")] == []
    text = re.sub("[_-]", "", page("docs/runs.md"))
    assert [name for names in HEADINGS.values() for name in names if f"`{name}`" not in text] == []


def test_evaluate_segmentations_flags_and_codes_are_documented():
    text = page("docs/evaluate-segmentation.md")
    assert [flag for flag in call.FLAGS if f"`{flag}" not in text] == []
    pairs = [f"`{code.symbol}`" + f" | `{code.metric}`" * bool(code.metric) for code in codes.CODES.values()]
    assert (len(pairs), [pair for pair in pairs if pair not in text]) == (28, [])


def test_the_headings_and_evidence_of_detection_are_documented():
    text = page("docs/points.md").replace("_", "")
    assert [name for names in table.HEADINGS.values() for name in names if f"`{name}`" not in text] == []
    columns = [name for rows in detect({"a": []}, {"a": []}).evidence.values() for name in rows.columns]
    assert [name for name in columns if f"`{name}`" not in page("docs/results.md")] == []


def test_the_headings_and_evidence_of_annotation_are_documented():
    text = page("docs/collections.md").replace("_", "")
    assert [name for names in headings.HEADINGS.values() for name in names if f"`{name}`" not in text] == []
    assert [
        name for name in annotate(TRUTH).evidence["words"].columns if f"`{name}`" not in page("docs/results.md")
    ] == []


def test_every_model_setting_and_key_of_an_experiment_is_documented():
    names = [name for own, model in MODELS.items() for name in (own, model.__name__, *model().get_params())]
    assert [name for name in names if f"`{name}`" not in page("docs/models.md")] == []
    keys = [
        key for name in ("COLLECTION", "SAMPLE", "DESCRIPTOR", "MODEL") for key in vars(experiment_file)[f"_{name}"]
    ]
    assert [key for key in keys if f"`{key}`" not in page("docs/experiments.md")] == []


def test_the_methods_of_case_retrieval_are_documented():
    assert [name for name in METHODS if f"`{name}`" not in page("docs/case-retrieval.md")] == []


def test_every_key_of_a_challenge_is_documented():
    tables = [
        *file.KEYS.values(),
        *(scoring_file.task_keys(task, table) for task in task_names() for table in ("scoring", "phase")),
    ]
    keys = {key for own in (*tables, scoring_file.SCORING, scoring_file.CUSTOM, scoring_file.RANKING) for key in own}
    text = "".join(page(f"docs/{name}.md") for name in ("challenges", "code", "judging"))
    assert [key for key in (*keys, *templates()) if not re.search(rf"[`[]{key}[`.\]]|\n{key} =", text)] == []


def test_the_sites_settings_and_calls_are_documented():
    from tests import sites  # noqa: F401, I001 (it starts Django)
    from fairmark.server import api, site

    assert [
        key for key in (*site.KEYS, *site.MAIL_KEYS) if not re.search(rf"`\[?{key}\]?`", page("docs/hosting.md"))
    ] == []
    paths = api.api.get_openapi_schema(path_prefix="")["paths"]
    calls = [f"`{method.upper()} {path}`" for path, methods in paths.items() for method in methods]
    assert (len(calls), [call for call in calls if call not in page("docs/entering.md")]) == (11, [])
