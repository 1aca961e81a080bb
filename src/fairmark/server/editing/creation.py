"""The form that starts a challenge."""

from __future__ import annotations

from typing import Any

from django import forms

from fairmark.challenge.file import NAME
from fairmark.server.editing.form import time_zones
from fairmark.server.editing.layout import starting_settings, starts
from fairmark.server.editing.published import Settings
from fairmark.server.forms import SingleLine


class Creation(forms.Form):
    title = SingleLine(max_length=200)
    name = forms.RegexField(
        rf"^{NAME.pattern}\Z",
        strip=True,
        label="Name in the address",
        help_text="Such as kidney-2027. It cannot change later.",
        error_messages={"invalid": "Use up to 50 lowercase letters, digits, - and _."},
    )
    start = forms.ChoiceField(
        choices=starts,
        label="Start from",
        initial="segmentation",
        help_text="A protocol applies a published challenge's scoring. The task cannot change later.",
    )
    time_zone = forms.ChoiceField(
        choices=lambda: [(zone, zone) for zone in time_zones()],
        initial="UTC",
        help_text="The time zone of the dates that you enter.",
    )

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.fields["time_zone"].widget.attrs["data-own-zone"] = not self.is_bound

    def settings(self) -> Settings:
        return starting_settings(*(self.cleaned_data[name] for name in ("start", "name", "title", "time_zone")))
