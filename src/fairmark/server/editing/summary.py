"""What organisers are shown of their settings before they publish them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from fairmark.challenge import keys
from fairmark.challenge.creating import placeholder_warnings
from fairmark.server.editing.layout import sections, value_at
from fairmark.server.editing.published import Settings
from fairmark.server.editing.values import as_text
from fairmark.server.wording import last_minute

_ALWAYS_SHOWN = ("opens", "closes")


def of_phases(settings: Settings, file_labels: Mapping[str, str]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each phase's heading, and the label and text of what is set."""
    zone = ZoneInfo(settings.get("time_zone", "UTC"))
    for section in (section for section in sections(settings) if section.entry[:1] == ("phases",)):
        facts = []
        for path, key in (*section.keys, *section.more):
            text = as_text(key, value_at(settings, path), zone)
            if text and key.kind == "flag":
                facts.append(("Also", key.label))
            elif text and key.kind == "moment":
                if key.name == "closes":
                    text = as_text(
                        key, last_minute(datetime.fromisoformat(text)).replace(tzinfo=zone).isoformat(), zone
                    )
                facts.append((key.label, f"{text.replace('T', ' ')}, {zone}"))
            elif text or key.name in _ALWAYS_SHOWN:
                facts.append((key.label, file_labels.get(text, text) or "not set"))
        yield section.title, facts


def remarks(settings: Settings) -> Iterator[str]:
    """Settings that pass the check, yet are easy to leave by mistake."""
    phases, scoring = list(settings.get("phases", {}).values()), settings.get("scoring", {})
    for problem in placeholder_warnings(settings.get("description", ""), settings.get("agreement", {}).get("text", "")):
        yield f"{problem.cause} {problem.mend}"
    if "code" in settings and not any(phase.get("kind") == "code" for phase in phases):
        yield "No phase takes code, so the settings under Programs are not kept."
    if "like" in scoring and "metrics" in scoring:
        yield "The metrics that you have listed replace the protocol's. Clear them to use the protocol's."
    for key in keys.of_task(settings["task"], "phase"):
        if key.kind == "value" and len({key.name in phase for phase in phases}) > 1:
            yield f"Only some phases have {key.label}, so their scores may be in different units."
