"""`--help`: its layout, and that its examples work."""

import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest
import typer

from fairmark.cli.compat import RawCommand
from fairmark.cli.groups import Group
from fairmark.cli.help import COMMON, HelpText, sections
from fairmark.cli.main import app
from fairmark.cli.task_help import task_help
from fairmark.demo.examples import DEMO_FILES
from fairmark.tasks import built_in_catalogues
from tests.support import command

ROOT = typer.main.get_command(app)


def below(group, prefix=""):
    for name, member in group.commands.items():
        yield prefix + name, member
        if isinstance(member, Group):
            yield from below(member, f"{prefix}{name} ")


EVERYTHING = dict(below(ROOT))
COMMANDS = {name: member for name, member in EVERYTHING.items() if not isinstance(member, Group | RawCommand)}


def shown(name):
    result = command(*name.split(), "--help")
    assert result.exit_code == 0
    return result.stdout


def test_the_top_level_help_fits_on_one_screen_and_names_every_command(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = subprocess.check_output([sys.executable, "-m", "fairmark", "--help"], text=True)
    assert len(text.splitlines()) <= 23  # and the prompt
    assert max(map(len, text.splitlines())) <= 80
    assert re.findall(r"(?m)^  ([a-z]+)  ", text)[:2] == ["score", "rank"]
    assert set(ROOT.commands) <= set(re.findall(r"[\w-]+", text))
    assert "..." not in text


@pytest.mark.parametrize("name", [name for name, member in EVERYTHING.items() if isinstance(member, Group)])
def test_a_group_gives_each_summary_whole_on_one_screen(name):
    text = shown(name)
    assert len(text.splitlines()) <= 24
    for word, member in EVERYTHING[name].commands.items():
        assert f"{word} {HelpText.of(member.help).summary}" in " ".join(text.split())


def test_a_group_without_a_command_shows_its_help():
    assert "For organisers:" in command("challenge").output


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained_and_the_common_ones_are_few_and_first(name):
    text, found = shown(name), sections(COMMANDS[name])
    parameters = [own for own in COMMANDS[name].params if not own.hidden]
    assert [own.name for own in parameters if not own.help] == []
    flags = [flag for own in parameters if own.param_type_name == "option" for flag in (*own.opts, *own.secondary_opts)]
    assert [flag for flag in flags if not re.search(rf"(?m)^  (\S+, )*{flag}\b", text)] == []
    first = next((heading for heading in found if heading != "Arguments"), "Options")
    assert first in (COMMON, "Options")
    assert len(found.get(first, ())) <= 8


def test_a_tasks_first_two_options_are_common():
    found = {heading: [own.name for own in listed] for heading, listed in sections(COMMANDS["score boxes"]).items()}
    assert found[COMMON][:3] == ["metrics", "like", "masks"]
    assert "corners" in found["More options for boxes"]


def test_a_default_is_given_once():
    text = " ".join(shown("fuse").split())
    assert "which use scores. Default: rrf. --depth" in text
    assert "Default: all. --out" in text


def test_a_long_example_is_continued_before_an_option():
    text = HelpText.of("Do it.\n\nExamples:\n    fairmark do this --with-care x -m y\n\nA note.")
    assert (text.description, text.notes) == (["Do it."], ["A note."])
    assert list(text.example_lines(24)) == ["fairmark do this \\", "    --with-care x -m y"]


def test_the_examples_know_the_demos_files_of_every_task():
    assert set(DEMO_FILES) == {catalogue.task for catalogue in built_in_catalogues()}


def test_a_task_from_another_package_gets_an_example_or_gives_its_own():
    class Counting:
        """Score counts.

        Examples:
            fairmark score counting cells.csv mine.csv
        """

        catalogue = SimpleNamespace(task="counting", case="slide")

    scoring, checking = (HelpText.of(task_help(Counting, verb)) for verb in ("score", "check"))
    assert (scoring.description, scoring.examples) == (
        ["Score counts."],
        ["fairmark score counting cells.csv mine.csv"],
    )
    assert checking.examples == ["fairmark check counting path/to/truth path/to/predictions"]
    assert "any slide was invalid" in scoring.notes[-1]


def examples(name):
    """As a shell reads them from what is printed."""
    block = re.search(r"(?m)^Examples?\b.*:\n((?:  .*\n)+)", shown(name))[1]
    return [" ".join(line.split()) for line in block.replace("\\\n", "").splitlines() if line.split()[0] != "#"]


@pytest.mark.parametrize("name", EVERYTHING)
def test_every_command_has_an_example_that_parses(name):
    calls = [shlex.split(line)[1:] for line in examples(name) if not line.startswith("cd ")]
    assert any(words[: len(name.split())] == name.split() for words in calls)
    for words in calls:
        found = ROOT
        while isinstance(found, Group):
            found = found.commands[words.pop(0)]
        assert found.make_context(name, words).command is found
