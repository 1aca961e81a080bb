"""`fairmark score TASK`, `check TASK` and `raters TASK`. Each task's command is made from its declaration."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

import fairmark
from fairmark.cli import claims, options
from fairmark.cli.running import (
    exit_status,
    helpers_to_start,
    one_thread_each,
    print_problems,
    progress_bar,
    user_errors,
)
from fairmark.core.errors import count, flag, plain, quoted, some
from fairmark.tasks import all_catalogues, helper_module, task_class, task_names

if TYPE_CHECKING:
    from fairmark.tasks import options as declared
    from fairmark.tasks.base import AnyTask

_LEVELS = {"error": "error", "invalid": "invalid file", "warning": "warning"}
_METAVARS = {int: "N", float: "X", Path: "FILE", str: "NAME"}


class TaskCommands(Mapping[str, Any]):
    """A task is loaded only when it is named, or listed."""

    def __init__(self, verb: str) -> None:
        self._verb = verb

    def __getitem__(self, name: str) -> Any:
        one_thread_each()
        with user_errors():
            task = task_class(name)
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command(name)(_command(task, self._verb))
        return typer.main.get_command(app)

    def __iter__(self) -> Iterator[str]:
        return iter([catalogue.task for catalogue in all_catalogues()])

    def __len__(self) -> int:
        return len(task_names())


class TaskGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = TaskCommands(str(self.name))  # type: ignore[assignment]  # none is ever added

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (module := helper_module(args[0])) and self.name != "raters" and not ctx.resilient_parsing:
            from fairmark.parallel.helpers import started_ahead

            ctx.with_resource(started_ahead(module, helpers_to_start(args[1:])))
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        is_completing = ctx and ctx.resilient_parsing
        return None if is_completing and cmd_name not in task_names() else self.commands[cmd_name]


score_app = typer.Typer(cls=TaskGroup, help="Score submissions against the truth.", no_args_is_help=True)
check_app = typer.Typer(cls=TaskGroup, help="List every problem in the files, without scoring.", no_args_is_help=True)
raters_app = typer.Typer(
    cls=TaskGroup, help="Compare raters with one another, and algorithms with them.", no_args_is_help=True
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

    own = {name: (_annotation(option), option.default) for name, option in task_options.items()}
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
    summary = {
        "score": inspect.getdoc(task),
        "check": f"Read the {task.wording.truth[0]} and every {task.wording.submission[0]}, and list what is wrong.",
        "raters": f"Take each rater as the {task.wording.truth[0]} in turn, and score the others and any algorithms.",
    }[verb]
    command.__doc__ = (
        f"{summary}\n\nExits with 2 after an error, 3 after an invalid {task.catalogue.case}, and otherwise with 0."
    )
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
        "partial": (Annotated[bool, Option("--partial", help=wording.partial)], False),
    }
    if not is_check:
        parameters |= {"group": (options.Unit, None), "out": (options.Out, None)}
        parameters |= {"images": (options.Images, None)} if task.takes_images else {}
        parameters |= {"fresh": (options.Fresh, False)} if task.resumes else {}
        parameters |= {"output": (options.Output, options.Format.table), "scheduler": (options.Scheduler, None)}
    parameters["jobs"] = options.Jobs, None
    return parameters


def _annotation(option: "declared.Option") -> Any:
    metavar = option.metavar or _METAVARS.get(option.kind)
    kind = str if option.kind is Path else option.kind
    spelling = flag(option.name) + f"/{flag('no_' + option.name)}" * (option.default is True)
    return Annotated[kind | None, Option(spelling, *option.aliases, metavar=metavar, help=option.help)]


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
        typer.echo(f"To look through its cases: fairmark view {quoted(Path(given['out']))}", err=True)
    raise typer.Exit(exit_status(scores.problems))


def _check(task: "type[AnyTask]", **given: Any) -> None:
    with user_errors(), progress_bar("Checking", task.wording.progress) as progress:
        problems = fairmark.check(task, **given, progress=progress)
    print_problems(problems, err=False)
    levels: Counter[str] = Counter(problem.level for problem in problems)
    found = some(count(levels[level], noun) for level, noun in _LEVELS.items() if levels[level])
    typer.echo(f"Found {found or 'no problem'}.")
    raise typer.Exit(exit_status(problems))
