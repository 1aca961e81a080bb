"""Each page states who may ask for it, and by which methods."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_http_methods

from fairmark.server.models import Person
from fairmark.server.refusals import RefusedError

View: TypeAlias = Callable[..., HttpResponseBase]
READ, WRITE, BOTH = ["GET", "HEAD"], ["POST"], ["GET", "HEAD", "POST"]


class Known(HttpRequest):
    """From someone who is logged in."""

    user: Person


def anyone(methods: list[str]) -> Callable[[View], View]:
    return require_http_methods(methods)


def logged_in(methods: list[str], *, as_organiser: bool = False) -> Callable[[View], View]:
    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **parts: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path() if "GET" in methods else "/")
            if as_organiser and not request.user.is_staff:
                raise RefusedError(403, "This is for organisers.")
            return view(request, **parts)

        return require_http_methods(methods)(guarded)

    return guard


def organisers(methods: list[str]) -> Callable[[View], View]:
    return logged_in(methods, as_organiser=True)
