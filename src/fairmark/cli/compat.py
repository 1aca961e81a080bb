"""The commands that stand in for other programs. They read their own flags."""

import sys
from collections.abc import Callable

import typer

from fairmark.cli.help import Command, HelpText, examples_block
from fairmark.cli.running import one_thread_each, output_errors, print_problems, user_errors


class RawCommand(Command):
    """Leaves the arguments as they are: Typer would drop `--`, and take `-h` for its own."""

    def parse_args(self, ctx, args):  # type: ignore[no-untyped-def]  # Typer does not export its Click's types
        ctx.args = list(args)
        return []


def _raw(function: Callable[..., None]) -> Callable[..., None]:
    function.command_class = RawCommand  # type: ignore[attr-defined]
    return function


def _print_examples(context: typer.Context) -> None:
    """After the help that the program itself gives."""
    if context.args in (["--help"], ["-h"]):
        print(f"\n{examples_block(HelpText.of(context.command.help), 80)}")


@_raw
def trec_eval(context: typer.Context) -> None:
    """Replace trec_eval, with the same flags, measures and output.

    Examples:
        cd fairmark-demo/retrieval
        fairmark trec-eval -m map -m P.10 qrels.txt submissions/choi.txt
    """
    one_thread_each()
    from fairmark.compat.trec_eval.program import trec_eval

    with user_errors():
        lines, problems = trec_eval(context.args)
        print_problems(problems)
        with output_errors():
            sys.stdout.writelines(lines)
            _print_examples(context)


@_raw
def evaluate_segmentation(context: typer.Context) -> None:
    """Replace VISCERAL's EvaluateSegmentation, with the same flags and output.

    Examples:
        cd fairmark-demo/segmentation
        fairmark evaluate-segmentation truth/ct_01.nii.gz submissions/careful/ct_01.nii.gz -use DICE,HDRFDST
    """
    one_thread_each()
    from fairmark.compat.evaluate_segmentation.program import evaluate_segmentation

    with user_errors():
        lines, problems = evaluate_segmentation(context.args)
        print_problems(problems)
        with output_errors():
            sys.stdout.writelines(f"{line}\n" for line in lines)
            _print_examples(context)
