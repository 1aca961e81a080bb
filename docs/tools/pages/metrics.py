"""The page of metrics."""

from typer.testing import CliRunner

from fairmark.cli.main import app

SOURCE = "the metrics' declarations"


def parts() -> list[str]:
    text = CliRunner().invoke(app, ["metrics", "--format", "markdown"], catch_exceptions=False).stdout
    return [part for part in text.strip().split("\n\n") if not part.startswith("<!--")]
