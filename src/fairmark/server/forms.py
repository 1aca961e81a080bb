"""The forms. The API checks a submission's details by the same one as the page."""

from __future__ import annotations

import unicodedata
from typing import Any

from django import forms
from django.contrib.auth import forms as auth

from fairmark.io.amounts import spell_size
from fairmark.server import accounts, uploads
from fairmark.server.models import Challenge, Person, Phase
from fairmark.server.uploads import AGREEMENT_BYTES, Upload

_NO = ("no", "none", "false", "0", "-", "n/a")


class SingleLine(forms.CharField):
    """One line of text, without the marks that turn or hide other text."""

    def to_python(self, value: Any) -> str:
        text = " ".join(unicodedata.normalize("NFC", super().to_python(value) or "").split())
        if any(unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in "\u200c\u200d" for char in text):
            raise forms.ValidationError("This contains an invisible character. Type it again.")
        return text


class Registration(auth.UserCreationForm):  # type: ignore[type-arg]
    first_name = SingleLine(label="Full name", max_length=150, widget=forms.TextInput({"autocomplete": "name"}))
    affiliation = SingleLine(max_length=150, required=False)
    email = forms.EmailField(label="E-mail address", help_text="Only the organisers see it.")

    class Meta:
        model = Person
        fields = ("username", "first_name", "affiliation", "email")
        labels = {"username": "User name"}  # noqa: RUF012
        help_texts = {"username": "Letters, digits and @ . + - _"}  # noqa: RUF012

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        _plain_passwords(self, "password1", "password2")

    def clean_username(self) -> str:
        if accounts.named(name := self.cleaned_data["username"]):
            raise forms.ValidationError("A user with that username already exists.")
        return name


class Login(auth.AuthenticationForm):
    error_messages = {"invalid_login": "That name and password do not match.", "inactive": "This account is closed."}  # noqa: RUF012

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.fields["username"].label = "User name"

    def clean_username(self) -> str:
        person = accounts.named(self.cleaned_data["username"])
        return person.username if person else self.cleaned_data["username"]


class NewPassword(auth.SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        _plain_passwords(self, "new_password1", "new_password2")


class ChangedPassword(NewPassword, auth.PasswordChangeForm):
    pass


def _plain_passwords(form: forms.BaseForm, first: str, second: str) -> None:
    form.fields[first].help_text = "Ten characters or more, and not a common one."
    form.fields[second].label, form.fields[second].help_text = "Repeat the password", ""


class Forgotten(forms.Form):
    email = forms.EmailField(label="E-mail address")


class TokenName(forms.Form):
    name = SingleLine(label="Name of a new token", max_length=60, help_text="Such as the machine that will use it.")


class MailChoices(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    wants_mail = forms.BooleanField(label="Send me mail about approval, results and announcements", required=False)
    password = forms.CharField(
        required=False,
        strip=False,
        help_text="Needed only to change the address, because password reset links are sent there.",
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


class Invitation(forms.Form):
    name = SingleLine(
        label="User name of another organiser", max_length=150, help_text="They see the truth, and can never enter."
    )


class News(forms.Form):
    title = SingleLine(max_length=150)
    text = forms.CharField(max_length=20_000, help_text="In Markdown.", widget=forms.Textarea({"rows": 6}))


class Reason(forms.Form):
    reason = SingleLine(max_length=300, required=False)


class Application(forms.Form):
    team = SingleLine(
        label="Name of a new team", max_length=60, required=False, help_text="It is shown on the leaderboard."
    )
    code = SingleLine(label="Or the code of a team", max_length=40, required=False, help_text="Ask a member for it.")
    signed = forms.FileField(label="The signed agreement", required=False)
    accepts = forms.BooleanField(label="I have read the agreement, and accept it", required=False)

    def __init__(self, challenge: Challenge, *given: Any, has_team: bool) -> None:
        super().__init__(*given)
        self._by = challenge.agreement_by
        signed = self.fields["signed"]
        signed.help_text = f"A PDF, a picture, a .docx or an .odt, of up to {spell_size(AGREEMENT_BYTES)}."
        signed.widget.attrs["accept"] = ",".join(uploads.DOCUMENT_ENDINGS)
        if self._by == "either":
            self.fields["accepts"].label = "Or: I have read the agreement, and accept it"
        needless = {"team": has_team, "code": has_team}
        needless |= {"signed": self._by not in ("upload", "either"), "accepts": self._by not in ("accept", "either")}
        self.fields = {name: field for name, field in self.fields.items() if not needless[name]}

    def clean_signed(self) -> Upload | None:
        if signed := self.cleaned_data["signed"]:
            if not (name := uploads.document_name(signed.name, signed.path)):
                cause = f"Judging by its extension or its content, {signed.name} is not {uploads.DOCUMENT_KINDS}."
                raise forms.ValidationError(f"{cause} Save or scan the agreement as a PDF, and choose that.")
            signed.name = name
        return signed

    def clean(self) -> None:
        given = self.cleaned_data
        if "team" in self.fields and not self.errors and bool(given["team"]) == bool(given["code"]):
            self.add_error("team", "Give either a new team's name or a team's code.")
        if self._by and not (given.get("signed") or given.get("accepts") or "signed" in self.errors):
            steps = {"upload": "Upload the signed agreement.", "accept": "Accept the agreement to continue."}
            self.add_error(list(self.fields)[-1], steps.get(self._by, "Upload the signed agreement, or accept it."))


class Details(forms.Form):
    file = forms.FileField()
    method = SingleLine(max_length=100, help_text="A short name, which the leaderboard will show.")
    input_used = SingleLine(max_length=60, required=False, help_text="What the method was given, such as CT alone.")
    external_data = SingleLine(
        label="External training data",
        max_length=300,
        required=False,
        help_text="Name any other data or pretrained model that you used. Leave it empty for none.",
    )
    citation = SingleLine(max_length=500, required=False, help_text="A paper or a page that describes the method.")

    def __init__(self, phase: Phase, *given: Any) -> None:
        super().__init__(*given)
        challenge = phase.challenge
        kinds = "A zip with a program called run, or an image archive" if phase.code else "One file or a zip"
        self.fields["file"].help_text = f"{kinds}, of up to {spell_size(challenge.limits.upload)}."
        self.fields["file"].widget.attrs["data-limit"] = challenge.limits.upload
        if names := challenge.inputs_used:
            choices = [("", "Choose one"), *((name, name) for name in names)]
            errors = dict.fromkeys(("required", "invalid_choice"), f"Choose among {', '.join(names)}.")
            self.fields["input_used"] = forms.ChoiceField(choices=choices, error_messages=errors)

    def clean_external_data(self) -> str:
        text = self.cleaned_data["external_data"]
        return "" if text.casefold().rstrip(".") in _NO else text

    def details(self) -> dict[str, str]:
        return {name: value for name, value in self.cleaned_data.items() if name != "file"}


def number_in(text: str) -> int | None:
    """A whole number from a field or an address, cut to what a database can hold."""
    return int(text[:18]) if text.isdecimal() else None
