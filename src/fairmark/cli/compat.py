"""The commands that stand in for other programs. They read their own flags."""

import sys

import typer
from typer.core import TyperCommand

from fairmark.cli.running import one_thread_each, output_errors, print_problems, user_errors


class RawCommand(TyperCommand):
    """Leaves the arguments as they are: Typer would drop `--`, and take `-h` for its own."""

    def parse_args(self, ctx, args):  # type: ignore[no-untyped-def]  # Typer does not export its Click's types
        ctx.args = list(args)
        return []


COMMAND_CLASS = RawCommand  # of this module's commands


def trec_eval(context: typer.Context) -> None:
    """Stand in for trec_eval: its flags, measures and output."""
    one_thread_each()
    from fairmark.compat.trec_eval.program import trec_eval

    with user_errors():
        lines, problems = trec_eval(context.args)
        print_problems(problems)
        with output_errors():
            sys.stdout.writelines(lines)


def evaluate_segmentation(context: typer.Context) -> None:
    """Stand in for VISCERAL's EvaluateSegmentation."""
    one_thread_each()
    from fairmark.compat.evaluate_segmentation.program import evaluate_segmentation

    with user_errors():
        lines, problems = evaluate_segmentation(context.args)
        print_problems(problems)
        with output_errors():
            sys.stdout.writelines(f"{line}\n" for line in lines)
