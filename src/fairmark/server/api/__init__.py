"""The REST API. A token stands for its owner, and a browser's session counts for nothing here."""

from typing import Any, Literal

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from ninja import NinjaAPI, Status
from ninja.errors import AuthenticationError, ValidationError
from ninja.security import HttpBearer

from fairmark.server import access, accounts, actions, forms, models, submitting
from fairmark.server.api import schemas
from fairmark.server.boards.details import case_rows
from fairmark.server.refusals import RefusedError
from fairmark.server.uploads import check_length
from fairmark.server.views import boards, errors, files
from fairmark.server.views.roles import READ, UserRequest, anyone
from fairmark.server.wording import allowance_text

_PHASE = "/challenges/{challenge}/phases/{phase}"
_TEXT = {"type": "string"}
_KEY = {"name": "Idempotency-Key", "description": "Any text of up to 100 characters that identifies this upload."}
_FORM = {name: {**_TEXT, "description": str(field.help_text)} for name, field in forms.Details.base_fields.items()}
_UPLOAD = {
    "parameters": [{"in": "header", **_KEY, "schema": {**_TEXT, "maxLength": 100}}],
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["file", "method"],
                    "properties": _FORM | {"file": {**_TEXT, "format": "binary", "description": "One file or a zip."}},
                }
            }
        },
    },
}
_FILTERS = {
    "parameters": [
        {"in": "query", "name": name, "schema": _TEXT, "description": text}
        for name, text in (
            ("input_used", "Rank only the entries that used this kind of input."),
            ("external_data", "Rank only the entries with external data (yes) or without it (no)."),
        )
    ]
}


class _Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> models.Person | None:
        request.user = (person := accounts.owner_of(token)) or AnonymousUser()
        return person


def _visitor(request: HttpRequest) -> bool:
    """Admit a request without a token. A wrong token is refused, so that its owner notices."""
    request.user = AnonymousUser()
    return "Authorization" not in request.headers


api = NinjaAPI(title="fairmark", version="1", urls_namespace="api", docs_url=None, auth=_Bearer())
_OPEN = [_Bearer(), _visitor]


@api.exception_handler(Exception)
def _leave_to_django(request: HttpRequest, error: Any) -> HttpResponse:
    raise error


api.add_exception_handler(Http404, _leave_to_django)


@api.exception_handler(AuthenticationError)
def _unknown(request: HttpRequest, error: Any) -> HttpResponse:
    refusal = RefusedError(401, "The token is missing, wrong or revoked. Make one on your account's page.")
    refusal.headers["WWW-Authenticate"] = "Bearer"
    return errors.refused(request, refusal)


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: Any) -> HttpResponse:
    text = " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors)
    return errors.refused(request, RefusedError(400, text))


@api.get("/challenges", auth=_OPEN, response=list[schemas.Challenge])
def list_challenges(request: HttpRequest) -> Any:
    """List the challenges, with their phases. No token is needed."""
    return access.published().order_by("name").prefetch_related("phases")


@api.get("/challenges/{challenge}", auth=_OPEN, response=schemas.Challenge)
def get_challenge(request: HttpRequest, challenge: str) -> Any:
    """Get one challenge, with its phases. No token is needed."""
    return access.challenge_named(challenge)


@api.get("/challenges/{challenge}/training")
def training(request: UserRequest, challenge: str) -> HttpResponseBase:
    """Download the training data as one file. A Range header resumes a broken download."""
    return files.download(request, access.training_for(request.user, access.challenge_named(challenge)))


@api.get(f"{_PHASE}/inputs")
def inputs(request: UserRequest, challenge: str, phase: str) -> HttpResponseBase:
    """Download a phase's inputs as one file. A Range header resumes a broken download."""
    return files.download(request, access.inputs_for(request.user, access.phase_named(challenge, phase)))


@api.get(f"{_PHASE}/board", auth=_OPEN, openapi_extra=_FILTERS)
def board(request: HttpRequest, challenge: str, phase: str) -> HttpResponseBase:
    """Get the public leaderboard, with a record for each entry, target, metric and stratum. No token is needed."""
    return boards.export(request, challenge, phase, "json")


@api.get(f"{_PHASE}/quota", response=schemas.Quota)
def quota(request: UserRequest, challenge: str, phase: str) -> schemas.Quota:
    """Find out whether your team may submit now, and if not, why and until when."""
    found = access.phase_named(challenge, phase)
    team = submitting.submitting_team(request.user, found)
    allowance, refusal = submitting.allowance_of(team, found), ""
    try:
        submitting.check_may_submit(team, found)
    except RefusedError as error:
        refusal = error.text
    detail = refusal or allowance_text(allowance)
    return schemas.Quota(may_submit=not refusal, left=allowance.left, due=allowance.due, detail=detail)


@api.post(
    f"{_PHASE}/submissions",
    response={201: schemas.Submission, frozenset({400, 403, 409, 413, 429, 507}): schemas.Refusal},
    url_name="api-submit",
    openapi_extra=_UPLOAD,
)
def submit(request: UserRequest, challenge: str, phase: str) -> Any:
    """Submit one file or a zip. Repeating the call with the same Idempotency-Key returns the first submission."""
    found, key = access.phase_named(challenge, phase), request.headers.get("Idempotency-Key", "")
    team = submitting.submitting_team(request.user, found)
    if len(key) > 100:
        raise RefusedError(400, "The Idempotency-Key has over 100 characters.")
    if not submitting.sent_before(team, key):  # all that can be refused is, before the body is read
        submitting.check_may_submit(team, found)
    check_length(request, found.challenge.limits.upload)
    form = forms.Details(found, request.POST, request.FILES)
    if not form.is_valid():
        raise RefusedError(400, " ".join(f"{name}: {texts[0]}" for name, texts in form.errors.items()))
    made = submitting.submit(request.user, found, form.cleaned_data["file"], form.details(), key)
    return Status(201, schemas.submission_of(request.user, made))


@api.get(f"{_PHASE}/submissions", response=list[schemas.Submission], url_name="api-submit")
def list_submissions(request: UserRequest, challenge: str, phase: str) -> list[schemas.Submission]:
    """List your team's submissions, without their scores. An organiser gets those of all teams."""
    named = access.phase_named(challenge, phase)
    found = access.submissions_for(request.user, named)
    return [schemas.submission_of(request.user, submission, with_scores=False) for submission in found]


@api.get("/submissions/{int:number}", response=schemas.Submission)
def get_submission(request: UserRequest, number: int) -> schemas.Submission:
    """Get a submission's state, place in the queue, problems and scores."""
    return schemas.submission_of(request.user, access.submission_for(request.user, number))


@api.get("/submissions/{int:number}/cases")
def case_scores(request: UserRequest, number: int) -> HttpResponseBase:
    """Download a submission's scores by case as CSV, if the challenge shows them."""
    submission = access.submission_for(request.user, number)
    access.check_sees_cases(request.user, submission.phase)
    if not submission.result:
        raise RefusedError(404, f"It is {submission.state}, and has no scores.")
    return files.table(case_rows(submission.phase, submission.result), f"submission-{number}.csv")


@api.post("/submissions/{int:number}/{action}", response=schemas.Submission)
def act(
    request: UserRequest, number: int, action: Literal["publish", "unpublish", "choose", "cancel"]
) -> schemas.Submission:
    """Publish, unpublish or cancel a submission, or choose it in a final phase. Repeating this changes nothing."""
    submission = actions.act(request.user, access.submission_for(request.user, number), action)
    return schemas.submission_of(request.user, submission)


@anyone(READ)
def manual(request: HttpRequest) -> HttpResponse:
    paths = api.get_openapi_schema()["paths"]
    operations = [
        {"method": method.upper(), "path": path, "text": operation["description"]}
        for path, methods in paths.items()
        for method, operation in methods.items()
    ]
    return render(request, "api.html", {"operations": operations, "address": settings.SITE.address})
