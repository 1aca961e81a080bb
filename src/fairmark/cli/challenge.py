"""`fairmark challenge`."""

import shlex
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fairmark.cli.entry import starter, try_entry
from fairmark.cli.groups import Commands, Group, by_name
from fairmark.cli.running import one_thread_each, print_problems, user_errors
from fairmark.cli.serve import Folder, need_the_extra, open_site, warning_if_new
from fairmark.core.errors import Problem, count, plain, some

if TYPE_CHECKING:
    from fairmark.challenge.checking.trial import Trial
    from fairmark.challenge.spec import Challenge
    from fairmark.server.site import Site


File = Annotated[Path, Argument(metavar="FILE", readable=False, help="The challenge's TOML file.")]
Backup = Annotated[Path, Argument(metavar="BACKUP", readable=False, help="The backup, a zip file.")]
PhaseName = Annotated[
    str, Argument(metavar="CHALLENGE/PHASE", help="The names of the challenge and the phase, as in the page's address.")
]


def create(
    file: File,
    template: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The template: the name of a task, or visceral-anatomy3, visceral-detection or visceral-retrieval.",
        ),
    ] = "segmentation",
) -> None:
    """Write a new challenge file for you to fill in.

    Examples:
        fairmark challenge create skin.toml --template classification
    """
    from fairmark.challenge import creating

    with user_errors():
        creating.create(file, template)
    typer.echo(plain(f"Wrote {file}. Point it at your data, then run: fairmark challenge check {file}"), err=True)


def check(
    file: File,
    site: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            readable=False,
            help="The site's folder, if the file was downloaded from a site and refers to data stored there.",
        ),
    ] = None,
) -> None:
    """Check a challenge file and its data.

    As a test, it scores each phase's ground truth against itself.

    Examples:
        fairmark challenge check organs.toml
    """
    one_thread_each()
    with user_errors():
        _try(file, site)


def load(
    file: File,
    folder: Folder,
    confirm: Annotated[
        bool,
        Option(
            "--confirm",
            help="Allow a change that reopens a phase, hides scores that teams have seen, or undoes an edit made in "
            "the browser.",
        ),
    ] = False,
) -> None:
    """Add a challenge to a site, or update it.

    It checks the challenge and copies it into the site, which can be running. To change the challenge, load it again.

    Examples:
        fairmark challenge load organs.toml site
    """
    with user_errors():
        need_the_extra()
        challenge, trials = _try(file, folder)
        from fairmark.server.site import is_set_up

        is_new, site = not is_set_up(folder), open_site(folder, create=True)
        from fairmark.server import loading

        outcomes = loading.load(challenge, trials, confirmed=confirm)
    if is_new:  # the usual address may be that of the site that was meant
        typer.echo(plain(f"Loaded into a new site. Start it with: fairmark serve {shlex.quote(str(folder))}"))
    else:
        typer.echo(f"Loaded as {site.address}/challenges/{challenge.name}/")
    typer.echo("\n".join(f"  {outcome}" for outcome in outcomes))


def _try(file: Path, folder: Path | None) -> tuple["Challenge", list["Trial"]]:
    from fairmark.challenge.checking.trial import try_challenge
    from fairmark.challenge.creating import placeholder_warnings
    from fairmark.challenge.file import read_challenge

    challenge = read_challenge(file, partial(_stored_file, folder) if folder else None)
    trials = try_challenge(challenge)
    print_problems(placeholder_warnings(challenge.description, challenge.agreement.text))
    for trial in trials:
        print_problems(trial.problems)
        values = ", ".join(f"{metric} {value:.4g}" for metric, value in trial.values.items())
        cases = count(trial.metadata["cases"], trial.metadata["case"])
        truth = f"The truth against itself scores {values}." if values else "Its truth has yet to be judged."
        typer.echo(plain(f"{trial.phase.name}: {cases}. {truth}"))
    return challenge, trials


def _stored_file(folder: Path, challenge: str, reference: str) -> Path:
    open_site(folder)
    from fairmark.server import challenge_files

    return challenge_files.path_of(challenge, reference)


def organiser(
    folder: Folder,
    name: Annotated[str, Argument(metavar="[NAME]", help="The name of a new or an existing user.")] = "organiser",
    password_stdin: Annotated[
        bool, Option("--password-stdin", help="Read the password from standard input instead of printing a link.")
    ] = False,
) -> None:
    """Make a user an administrator of the site.

    An administrator is an organiser of every challenge. The command prints a link for setting the user's password.

    Examples:
        fairmark challenge organiser site admin
    """
    with user_errors():
        open_site(folder)
        from fairmark.server import accounts

        person = accounts.make_organiser(name, sys.stdin.readline().rstrip("\r\n") if password_stdin else None)
    typer.echo(f"{person} is an organiser." + " This link sets the password:" * (not password_stdin), err=True)
    if not password_stdin:
        typer.echo(accounts.password_link(person))


def results(
    folder: Folder,
    phase: PhaseName,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the result to.")],
) -> None:
    """Export a public leaderboard as a result folder.

    The folder has each entry's scores, the tests between entries, and the report.

    Examples:
        fairmark challenge results site organs/test --out result
    """
    with user_errors():
        open_site(folder)
        from fairmark.server.transfer.exports import write_results

        ranking = write_results(phase, out)
    typer.echo(ranking.verdict)
    typer.echo(plain(f"Wrote {out}. It holds the hidden cases' scores and pictures, so keep it private."), err=True)


def truths(
    folder: Folder,
    phase: PhaseName,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write each version's files to DIR/VERSION.")] = None,
) -> None:
    """List or export every version of a phase's ground truth.

    Examples:
        fairmark challenge truths site organs/test --out truths
    """
    with user_errors():
        site = open_site(folder)
        from fairmark.server.transfer.exports import truths_of, write_truths
        from fairmark.server.wording import moment

        versions = truths_of(phase)
        for truth in versions:
            changed = f", with a change to {some(truth.changed)}" if truth.changed else ""
            typer.echo(f"{truth.number}  {truth.checksum}  since {moment(truth.since)}, from {truth.source}{changed}")
        if out:
            _warn_of_lost(site, write_truths(versions, out))
            typer.echo(plain(f"Wrote {out}. It holds the hidden truth, so keep it private."), err=True)


def backup(folder: Folder, out: Backup) -> None:
    """Save a whole site in one zip file.

    The site can be running. Keep the backup private: it holds the ground truth, the agreements and the secret key.

    Examples:
        fairmark challenge backup site backup.zip
    """
    with user_errors():
        site = open_site(folder)
        from fairmark.server.transfer.backup import back_up

        _warn_of_lost(site, back_up(site, out))
    typer.echo(plain(f"Wrote {out}."), err=True)


def restore(
    file: Backup,
    folder: Folder,
    replace: Annotated[
        bool,
        Option(
            "--replace",
            help="Return an existing site to the state of the backup, even while it runs, or take over an existing "
            "file store. The site's database is first saved in DIR.",
        ),
    ] = False,
) -> None:
    """Create a site from a backup.

    If DIR holds a storage.toml, the site keeps its data where that file says.

    Examples:
        fairmark challenge restore backup.zip restored-site
    """
    with user_errors():
        need_the_extra()
        from fairmark.server.opening import start_django

        start_django()
        from fairmark.server.transfer import restoring

        with warning_if_new(folder) if replace else nullcontext():
            earlier = restoring.restore(file, folder, replace_site=replace)
    typer.echo(plain(f"Restored {folder}." + f" Its previous database is in {earlier}." * bool(earlier)), err=True)


def move(
    folder: Folder,
    new: Annotated[
        Path,
        Argument(metavar="NEW", readable=False, help="The new site's folder, which must hold only a storage.toml."),
    ],
) -> None:
    """Move a stopped site to PostgreSQL, an S3 store or both.

    Every row and file is read back and compared with the original.

    Examples:
        fairmark challenge move site large-site
    """
    with user_errors():
        site = open_site(folder)
        from fairmark.server.transfer import new_site

        _warn_of_lost(site, new_site.move(site, new))
    typer.echo(plain(f"Moved to {new}. {folder} keeps its data, and no longer opens."), err=True)


def _warn_of_lost(site: "Site", keys: list[str]) -> None:
    if keys:
        print_problems([Problem("warning", f"{site.files_name} lacks {some(keys)}.", "Everything else was copied.")])


group = Group(
    Commands.of(
        {
            "For organisers": by_name(create, check, load, organiser, results, truths, backup, restore, move),
            "For entrants who submit code": {"starter": starter, "try": try_entry},
        }
    ),
    name="challenge",
    help="""Prepare a challenge, manage its site, or prepare a code entry.

    Examples:
        fairmark challenge create my-challenge.toml --template detection
    """,
)
