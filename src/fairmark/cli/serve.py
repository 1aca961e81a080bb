"""`fairmark serve` and `fairmark worker`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fairmark.cli.running import one_thread_each, print_problems, user_errors
from fairmark.core.errors import InputError, Problem, plain
from fairmark.core.extras import need

if TYPE_CHECKING:
    from fairmark.server.site import Site

Folder = Annotated[Path, Argument(metavar="DIR", readable=False, help="The site's folder.")]
Port = Annotated[
    int,
    Option(metavar="N", min=0, max=65535, help="The port to listen on, up to 65535. With 0, any free port is used."),
]


def need_the_extra() -> None:
    one_thread_each()
    need("server", "A site")


def open_site(folder: Path, *, create: bool = False, is_expected: bool = False) -> "Site":
    need_the_extra()
    from fairmark.server import opening

    with warning_if_new(folder, is_expected=is_expected):
        return opening.open_site(folder, create=create)


@contextmanager
def warning_if_new(folder: Path, *, is_expected: bool = False) -> Iterator[None]:
    """Warn if the block makes a new site there, as the folder's name may have been mistyped.

    If a new site `is_expected`, it is only mentioned, unless another site is nearby.
    """
    from fairmark.server.site import is_set_up, sites_near

    was_set_up = is_set_up(folder)
    yield
    if was_set_up:
        return
    others = sites_near(folder)
    if is_expected and not others:
        typer.echo(plain(f"Created a new site in {folder.absolute()}."), err=True)
    else:
        cause = f"There was no site in {folder.absolute()}, so a new site was made there."
        meant = f"the site in {' or '.join(map(str, others[:5]))}" if others else "an existing site"
        print_problems(
            [Problem("warning", cause, f"If you meant {meant}, that is unchanged: run this again with its folder.")]
        )


def serve(
    folder: Folder,
    port: Port = 8000,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. For any address other than loopback, set `url` in site.toml.",
        ),
    ] = "127.0.0.1",
    workers: Annotated[
        int, Option(metavar="N", min=0, max=64, help="How many submissions to score at once, from 0 to 64.")
    ] = 1,
    check: Annotated[
        bool, Option("--check", help="Run Django's deployment check instead of starting the site.")
    ] = False,
) -> None:
    """Start a challenge site and its worker.

    The first start creates DIR, and prints a link for setting the organiser's password.

    Examples:
        fairmark serve site
    """
    with user_errors():
        site = open_site(folder, create=not check, is_expected=True)
        if check:
            _check(site)
        else:
            if workers:
                _need_its_cluster(site)
            host_site(site, host, port, workers, lambda: _welcome(folder))


def _need_its_cluster(site: "Site") -> None:
    if site.scheduler:
        need("cluster", "A worker with a scheduler")


def host_site(site: "Site", host: str, port: int, workers: int, welcome: Callable[[], None]) -> None:
    from fairmark.server import hosting, storage_id

    def announce() -> None:
        storage_id.note_release()
        typer.echo(f"The site runs at {site.address}/ until you press Ctrl-C.")
        welcome()

    hosting.serve(site, host, port, workers, announce)


def _welcome(folder: Path) -> None:
    from fairmark.server import accounts, models

    if person := accounts.organiser_without_password():
        typer.echo(f"\nSet the password of '{person}' here:\n  {accounts.password_link(person)}")
    if not models.Challenge.objects.exists():
        typer.echo("\nTo add a challenge, in another terminal:\n  fairmark challenge create challenge.toml")
        typer.echo(plain(f"  fairmark challenge load challenge.toml {folder}"))


def _check(site: "Site") -> None:
    from django.core.checks import run_checks

    if findings := run_checks(include_deployment_checks=True):
        typer.echo("\n".join(map(str, findings)), err=True)
        mend = (
            "Fix the problems listed above."
            if site.is_secure
            else f"Set url to the https address in {site.folder / 'site.toml'}."
        )
        raise InputError("The site is not ready to be public.", mend)
    typer.echo("Django's deployment check finds nothing.")


def worker(
    folder: Folder,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Score the cases on this Dask cluster.")] = None,
    tied_to_input: Annotated[bool, Option("--tied-to-input", hidden=True)] = False,
) -> None:
    """Start an extra worker that scores a site's submissions.

    It runs alongside the workers of `fairmark serve`, on the same machine. If the site uses PostgreSQL, it can run on
    any machine.

    Examples:
        fairmark worker site
    """
    with user_errors():
        need_the_extra()
        from fairmark.server.opening import join_site, use

        site = join_site(folder)
        from fairmark.server.work.worker import work

        use(site := replace(site, scheduler=scheduler or site.scheduler))
        _need_its_cluster(site)
        if not tied_to_input:
            typer.echo(plain(f"Working for {folder}, on {site.database_name}, until you press Ctrl-C."), err=True)
        work(tied_to_input=tied_to_input)
