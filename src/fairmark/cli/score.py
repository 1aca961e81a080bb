"""`fairmark score TASK`, `check TASK` and `raters TASK`. Each task's command is made from its declaration."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

import fairmark
from fairmark.cli import claims, options
from fairmark.cli.groups import Commands, Group
from fairmark.cli.help import COMMON, under
from fairmark.cli.running import (
    exit_status,
    helpers_to_start,
    one_thread_each,
    print_problems,
    progress_bar,
    user_errors,
)
from fairmark.cli.task_help import task_help
from fairmark.core.errors import count, flag, plain, quoted, some
from fairmark.tasks import all_catalogues, helper_module, task_class, task_names

if TYPE_CHECKING:
    from fairmark.tasks import options as declared
    from fairmark.tasks.base import AnyTask

_LEVELS = {"error": "error", "invalid": "invalid file", "warning": "warning"}
_METAVARS = {int: "N", float: "X", Path: "FILE", str: "NAME"}
_COMMON_FIELDS = 2  # a task's first options are listed among the common ones


class TaskGroup(Group):
    """A command for each task. A task is loaded only when it is named or listed."""

    member = "TASK"

    def __init__(self, verb: str, help: str) -> None:
        def find(name: str) -> Callable[..., None]:
            one_thread_each()
            with user_errors():
                task = task_class(name)
            return _command(task, verb)

        tasks = Commands(lambda: {"Tasks": [catalogue.task for catalogue in all_catalogues()]}, find)
        super().__init__(tasks, name=verb, help=help)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (module := helper_module(args[0])) and self.name != "raters" and not ctx.resilient_parsing:
            from fairmark.parallel.helpers import started_ahead

            ctx.with_resource(started_ahead(module, helpers_to_start(args[1:])))
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        is_completing = ctx and ctx.resilient_parsing
        return None if is_completing and cmd_name not in task_names() else self.commands[cmd_name]


score_group = TaskGroup(
    "score",
    """Score predictions against the ground truth.

    Examples:
        cd fairmark-demo/classification
        fairmark score classification truth.csv submissions/*
    """,
)
check_group = TaskGroup(
    "check",
    """List every problem in the input files, without scoring them.

    Examples:
        cd fairmark-demo/classification
        fairmark check classification truth.csv submissions/*
    """,
)
raters_group = TaskGroup(
    "raters",
    """Measure how well human raters agree, and compare algorithms with them.

    Examples:
        fairmark raters segmentation rater_1 rater_2 --submission model
    """,
)


def _command(task: "type[AnyTask]", verb: str) -> Callable[..., None]:
    from fairmark.tasks.options import options_of

    task_options = options_of(task, "check" if verb == "check" else "score")

    def command(**given: Any) -> None:
        with user_errors():
            for name, option in task_options.items():
                if option.from_flag and given[name] is not None:
                    given[name] = option.from_flag(given[name])
        actions: dict[str, Callable[..., None]] = {"score": _score, "check": _check, "raters": claims.compare_raters}
        actions[verb](task, **given)

    own = {
        name: (
            _annotation(option, COMMON if place < _COMMON_FIELDS else f"More options for {task.catalogue.task}"),
            option.default,
        )
        for place, (name, option) in enumerate(task_options.items())
    }
    if verb == "raters":
        parameters = dict([*claims.RATER_PARAMETERS.items()][:4]) | own | claims.RATER_PARAMETERS
    else:
        parameters = _parameters(task, own, is_check=verb == "check")
    keyword, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, keyword, annotation=kind, default=empty if default is ... else default)
            for name, (kind, default) in parameters.items()
        ]
    )
    command.__annotations__ = {name: kind for name, (kind, _) in parameters.items()}
    command.__doc__ = task_help(task, verb)
    return command


def _parameters(
    task: "type[AnyTask]", own: Mapping[str, tuple[Any, Any]], *, is_check: bool
) -> dict[str, tuple[Any, Any]]:
    """Paths are checked where they are read, so that every error has the same form."""
    wording = task.wording
    (truth, truth_help), (submission, submission_help) = wording.truth, wording.submission
    parameters: dict[str, tuple[Any, Any]] = {
        "truth": (Annotated[Path, Argument(metavar=truth.upper(), readable=False, help=truth_help)], ...),
        "submissions": (Annotated[list[str], Argument(metavar=f"{submission.upper()}...", help=submission_help)], ...),
        "metrics": (options.Metrics, None),
        **own,
        "cases": (options.Cases, None),
        "algorithms": (options.Algorithms, None),
        "by": (options.By, None),
        "partial": (Annotated[bool, options.selection("--partial", help=wording.partial)], False),
    }
    if not is_check:
        parameters |= {"group": (options.Unit, None), "out": (options.Out, None)}
        parameters |= {"images": (options.Images, None)} if task.takes_images else {}
        parameters |= {"fresh": (options.Fresh, False)} if task.resumes else {}
        parameters |= {"output": (options.Output, options.Format.table), "scheduler": (options.Scheduler, None)}
    parameters["jobs"] = options.Jobs, None
    return parameters


def _annotation(option: "declared.Option", heading: str) -> Any:
    metavar = option.metavar or _METAVARS.get(option.kind)
    kind = str if option.kind is Path else option.kind
    spelling = flag(option.name) + f"/{flag('no_' + option.name)}" * (option.default is True)
    return Annotated[kind | None, under(heading)(spelling, *option.aliases, metavar=metavar, help=option.help)]


def _score(task: "type[AnyTask]", *, output: options.Format, **given: Any) -> None:
    from fairmark.cli.printing import print_scores, print_verdict

    with user_errors(), progress_bar("Scoring", task.wording.progress) as progress:
        scores = fairmark.score(task, **given, progress=progress)
    print_problems(scores.problems)
    with user_errors():
        print_scores(scores, output)
        if output is options.Format.table and len(scores.algorithms) > 1:
            print_verdict(scores)
    if given["out"]:
        typer.echo(f"Wrote {plain(given['out'])}, with a ranking and report.html.", err=True)
        typer.echo(f"To browse its cases: fairmark view {quoted(Path(given['out']))}", err=True)
    raise typer.Exit(exit_status(scores.problems))


def _check(task: "type[AnyTask]", **given: Any) -> None:
    with user_errors(), progress_bar("Checking", task.wording.progress) as progress:
        problems = fairmark.check(task, **given, progress=progress)
    print_problems(problems, err=False)
    levels: Counter[str] = Counter(problem.level for problem in problems)
    found = some(count(levels[level], noun) for level, noun in _LEVELS.items() if levels[level])
    typer.echo(f"Found {found or 'no problem'}.")
    raise typer.Exit(exit_status(problems))
