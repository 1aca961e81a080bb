"""Refusals and faults, as a page or, for the API, as JSON."""

from __future__ import annotations

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from fairmark.server.refusals import RefusedError, as_refusal

_TITLES = {403: "Not allowed", 404: "Not found", 413: "Too large", 429: "Not yet"}
_TITLES |= {500: "A fault", 503: "Not just now", 507: "No room"}


def refused(request: HttpRequest, refusal: RefusedError) -> HttpResponse:
    context = {"title": _TITLES.get(refusal.status, "Not done"), "text": refusal.text}
    response: HttpResponse
    if request.path.startswith("/api/v1/"):
        response = JsonResponse({"detail": refusal.text})
    elif refusal.status >= 500 or not hasattr(request, "user"):  # without the database, which may be what fails
        response = HttpResponse(render_to_string("error.html", context))
    else:
        response = render(request, "error.html", context)
    response.status_code = refusal.status
    for name, value in refusal.headers.items():
        response[name] = value
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "The request is malformed, or names a host that is not this site's url."
    return refused(request, RefusedError(400, text))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refused(request, RefusedError(404, "There is nothing here, or nothing that you may see."))


def forged(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refused(request, RefusedError(403, "This form has expired, or cookies are off. Load its page again."))


def fault(request: HttpRequest) -> HttpResponse:
    text = "The server met a fault, which is in its log. Try again, or tell the organisers."
    return refused(request, as_refusal(sys.exception()) or RefusedError(500, text))
