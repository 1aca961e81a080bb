"""The page of a site's HTTP API."""

from collections.abc import Iterator, Mapping
from typing import Any

from docs.tools.markdown import code, prose, table
from fairmark.server.opening import start_django

SOURCE = "the site's OpenAPI schema"


def parts() -> list[str]:
    start_django()
    return list(_parts())


def _parts() -> Iterator[str]:
    from fairmark.server.api import api
    from fairmark.server.refusals import STATUSES

    schema = api.get_openapi_schema(path_prefix="")
    yield "# HTTP API"
    yield (
        "All paths start with `/api/v1`. Send a token from your account page in the header "
        "`Authorization: Bearer TOKEN`. [Entering a challenge](../guides/entering.md) has examples. "
        "A site lists its calls at `/api/`, and serves this schema at `/api/v1/openapi.json`."
    )
    yield "## Calls"
    for path, methods in schema["paths"].items():
        for method, call in methods.items():
            yield f"### `{method.upper()} {path}`"
            yield from _call(call)
    yield from ("## Errors", "A refused request gets one of these statuses, and a [Refusal](#refusal) with the reason.")
    yield table(("Status", "Meaning"), [(str(status), text) for status, text in STATUSES.items()])
    yield "## Objects"
    for name, declared in schema["components"]["schemas"].items():
        rows = [(f"`{key}`", _type(own), _meaning(own)) for key, own in declared["properties"].items()]
        yield from (f"### {name}", table(("Field", "Type", "Meaning"), rows))


def _call(call: Mapping[str, Any]) -> Iterator[str]:
    yield prose(call["description"])
    rows = [
        (f"`{own['name']}`", own["in"], _meaning(own) or f"One of {code(own['schema']['enum'])}.")
        for own in call["parameters"]
        if own["in"] != "path" or "enum" in own["schema"]
    ]
    for content in call.get("requestBody", {}).get("content", {}).values():
        form = content["schema"]
        rows += [
            (f"`{name}`", "form, required" if name in form["required"] else "form", _meaning(own))
            for name, own in form["properties"].items()
        ]
    if rows:
        yield table(("Parameter", "In", "Meaning"), rows)
    status = min(call["responses"])
    for content in call["responses"][status].get("content", {}).values():
        yield f"Returns: {_type(content['schema'])}, with status {status}."


def _type(declared: Mapping[str, Any]) -> str:
    if "$ref" in declared:
        name = declared["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in declared:
        return " or ".join(map(_type, declared["anyOf"]))
    return f"list of {_type(declared['items'])}" if "items" in declared else declared.get("format", declared["type"])


def _meaning(declared: Mapping[str, Any]) -> str:
    return prose(declared.get("description", ""))
