"""`fairmark baseline`."""

import typer

from fairmark.cli.baseline import annotation, detection, retrieval, segmentation

app = typer.Typer(help="Run a reference algorithm, which writes an ordinary submission.", no_args_is_help=True)
app.command()(segmentation.segmentation)
app.command()(segmentation.consensus)
app.command()(detection.detection)
app.command()(annotation.annotation)
app.add_typer(retrieval.app, name="retrieval")
