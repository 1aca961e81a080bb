"""Refusals and faults, as a page or, for the API and for scripts, as JSON."""

from __future__ import annotations

import sys
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme

from fairmark.io.amounts import spell_size
from fairmark.server.refusals import RefusedError, as_refusal

_TITLES = {403: "Not allowed", 404: "Not found", 413: "Too large", 429: "Limit reached"}
_TITLES |= {500: "Server error", 503: "Temporarily unavailable", 507: "Disk full"}


def refused(request: HttpRequest, refusal: RefusedError) -> HttpResponse:
    context: dict[str, object] = {"title": _TITLES.get(refusal.status, "Not done"), "text": refusal.text}
    # A fault or an outage may strike after the change is stored.
    context["is_unchanged"] = request.method == "POST" and refusal.status not in (500, 503)
    context["back"] = way_back(request)
    response: HttpResponse
    if request.path.startswith("/api/v1/") or request.headers.get("Accept") == "application/json":
        response = JsonResponse({"detail": refusal.text})
    elif refusal.status >= 500 or not hasattr(request, "user"):  # without the database, which may be what fails
        response = HttpResponse(render_to_string("error.html", context))
    else:
        response = render(request, "error.html", context)
    response.status_code = refusal.status
    for name, value in refusal.headers.items():
        response[name] = value
    return response


def way_back(request: HttpRequest) -> str:
    """The page of this site from which the request came, if that is known."""
    try:
        page = urlsplit(request.headers.get("Referer", ""))
        is_ours = page.netloc == request.get_host()
    except (ValueError, DisallowedHost):
        return ""
    path = page.path + f"?{page.query}" * bool(page.query)
    return path if is_ours and is_local(path) else ""


def is_local(address: str) -> bool:
    return address.startswith("/") and url_has_allowed_host_and_scheme(address, None)


def wrong_method(request: HttpRequest, allowed: str) -> HttpResponse:
    text = f"This address takes only {allowed}."
    if request.method == "GET":
        text = "This address belongs to a button, and opening it does nothing. Press the button on its page."
    refusal = RefusedError(405, text)
    refusal.headers["Allow"] = allowed
    return refused(request, refusal)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    most_text = spell_size(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0)
    texts: dict[type[Exception], str] = {
        DisallowedHost: "The request names a host that is not this site's url.",
        RequestDataTooBig: f"The form's text is longer than the limit of {most_text}. Shorten it.",
        TooManyFieldsSent: f"The form has more fields than the limit of {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,}.",
        TooManyFilesSent: "The form has several files, and the limit is one. Pack them as a zip.",
    }
    text = texts.get(type(exception), "The request is malformed, or was cut short. Send it again.")
    return refused(request, RefusedError(400, text))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refused(request, RefusedError(404, "This page does not exist, or you may not see it."))


def forged(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refused(request, RefusedError(403, "This form has expired, or cookies are off. Load its page again."))


def fault(request: HttpRequest) -> HttpResponse:
    text = "The server had an error, which is in its log. Try again, or tell the organisers."
    return refused(request, as_refusal(sys.exception()) or RefusedError(500, text))
