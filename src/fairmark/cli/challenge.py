"""`fairmark challenge`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fairmark.cli import entry
from fairmark.cli.running import one_thread_each, tell, user_errors
from fairmark.cli.serve import Folder, need_the_extra, open_site
from fairmark.core.errors import Problem, count, plain, some

if TYPE_CHECKING:
    from fairmark.challenge.spec import Challenge
    from fairmark.challenge.trial import Trial
    from fairmark.server.site import Site

app = typer.Typer(
    help="Write, check and load a hosted challenge, look after its site, or try an entry.", no_args_is_help=True
)

File = Annotated[Path, Argument(metavar="FILE", readable=False, help="The challenge's TOML file.")]
Backup = Annotated[Path, Argument(metavar="BACKUP", readable=False, help="A zip.")]
_TEMPLATES = "A task; or visceral-anatomy3, visceral-detection or visceral-retrieval."


@app.command()
def create(file: File, template: Annotated[str, Option(metavar="NAME", help=_TEMPLATES)] = "segmentation") -> None:
    """Write a new challenge's file, to be filled in."""
    from fairmark.challenge import creating

    with user_errors():
        creating.create(file, template)
    typer.echo(plain(f"Wrote {file}. Point it at your data, then run: fairmark challenge check {file}"), err=True)


@app.command()
def check(file: File) -> None:
    """Read the file, and score each phase's truth against itself."""
    one_thread_each()
    with user_errors():
        _try(file)


@app.command()
def load(file: File, folder: Folder) -> None:
    """Check the challenge and copy it into a site, which may be running. Load it again to change it."""
    with user_errors():
        need_the_extra()
        challenge, trials = _try(file)
        site = open_site(folder, create=True)
        from fairmark.server import loading

        outcomes = loading.load(challenge, trials)
    typer.echo("\n".join([f"Loaded as {site.address}/challenges/{challenge.name}/", *(f"  {own}" for own in outcomes)]))


def _try(file: Path) -> tuple["Challenge", list["Trial"]]:
    from fairmark.challenge.file import read_challenge
    from fairmark.challenge.trial import try_challenge

    challenge = read_challenge(file)
    trials = try_challenge(challenge)
    for trial in trials:
        tell(trial.problems)
        values = ", ".join(f"{metric} {value:.4g}" for metric, value in trial.values.items())
        cases = count(trial.facts["cases"], trial.facts["case"])
        truth = f"The truth against itself scores {values}." if values else "Its truth has yet to be judged."
        typer.echo(plain(f"{trial.phase.name}: {cases}. {truth}"))
    return challenge, trials


@app.command()
def organiser(
    folder: Folder,
    name: Annotated[str, Argument(metavar="[NAME]", help="A new or a registered user.")] = "organiser",
    password_stdin: Annotated[bool, Option("--password-stdin", help="Read the password from standard input.")] = False,
) -> None:
    """Make someone an organiser, and print a link with which they set a password."""
    with user_errors():
        open_site(folder)
        from fairmark.server import accounts

        person = accounts.make_organiser(name, sys.stdin.readline().rstrip("\r\n") if password_stdin else None)
    typer.echo(f"{person} is an organiser." + " This link sets the password:" * (not password_stdin), err=True)
    if not password_stdin:
        typer.echo(accounts.password_link(person))


@app.command()
def results(
    folder: Folder,
    phase: Annotated[str, Argument(metavar="CHALLENGE/PHASE", help="As in its address.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the result.")],
) -> None:
    """Write a public board's entries as a result folder, with the tests between them and the report."""
    with user_errors():
        open_site(folder)
        from fairmark.server.reporting import write_results

        ranking = write_results(phase, out)
    typer.echo(ranking.verdict)
    typer.echo(plain(f"Wrote {out}. It holds the hidden cases' scores and pictures, so keep it private."), err=True)


@app.command()
def backup(folder: Folder, out: Backup) -> None:
    """Write a site, running or not, into one file. That holds its truth, agreements and secret key."""
    with user_errors():
        site = open_site(folder)
        from fairmark.server.transfer.backup import back_up

        _tell_lost(site, back_up(site, out))
    typer.echo(plain(f"Wrote {out}."), err=True)


@app.command()
def restore(
    file: Backup,
    folder: Folder,
    replace: Annotated[
        bool, Option("--replace", help="Take an existing site, running or not, back to it, or take over its store.")
    ] = False,
) -> None:
    """Make a site from a backup. A storage.toml in DIR says where it keeps its data."""
    with user_errors():
        need_the_extra()
        from fairmark.server.opening import start_django

        start_django()
        from fairmark.server.transfer import restoring

        earlier = restoring.restore(file, folder, replace_site=replace)
    typer.echo(plain(f"Restored {folder}." + f" Its database of before is in {earlier}." * bool(earlier)), err=True)


@app.command()
def move(
    folder: Folder,
    new: Annotated[Path, Argument(metavar="NEW", readable=False, help="A folder that holds only a storage.toml.")],
) -> None:
    """Move a stopped site to PostgreSQL, an S3 store or both. Every row and file is read back and compared."""
    with user_errors():
        site = open_site(folder)
        from fairmark.server.transfer import moving

        _tell_lost(site, moving.move(site, new))
    typer.echo(plain(f"Moved to {new}. {folder} keeps its data, and no longer opens."), err=True)


def _tell_lost(site: "Site", keys: list[str]) -> None:
    if keys:
        tell([Problem("warning", f"{site.files_name} lacks {some(keys)}.", "All else was taken.")])


app.command("try")(entry.try_entry)
app.command()(entry.starter)
