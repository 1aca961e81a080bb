"""Registering, logging in, passwords and tokens."""

from __future__ import annotations

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import PasswordResetConfirmView
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy

from fairmark.core.errors import count
from fairmark.server import accounts, forms, mail, throttle
from fairmark.server.models import Event, Person, Token
from fairmark.server.refusals import RefusedError
from fairmark.server.views.errors import is_local
from fairmark.server.views.roles import BOTH, UNSENT, WRITE, UserRequest, anyone, logged_in

_LINK_SENT = "A link is on its way to {}. Open it to confirm that address, so that you get mail about your results."


@anyone(BOTH)
def register(request: HttpRequest) -> HttpResponse:
    form = forms.Registration(request.POST or None)
    if form.is_valid():
        throttle.registration(request)
        person = form.save(commit=False)
        person.is_verified = False if mail.is_set_up() else None
        try:
            with transaction.atomic():
                person.save()
                Event.record(person, "registered")
                mail.ask_to_verify(person)
        except IntegrityError:
            form.add_error("username", "Someone has just taken that name.")
        else:
            auth.login(request, person)
            if mail.is_set_up():
                messages.info(request, _LINK_SENT.format(person.email))
            return _onward(request)
    return render(request, "accounts/register.html", {"form": form})


@anyone(BOTH)
def login(request: HttpRequest) -> HttpResponse:
    form = forms.Login(request, request.POST or None)
    if form.is_bound:
        attempts = throttle.login(request, form.fields["username"].to_python(request.POST.get("username")) or "")
        if form.is_valid():
            throttle.forgive(attempts)
            auth.login(request, form.get_user())
            return _onward(request)
    return render(request, "accounts/login.html", {"form": form, "is_unsent": UNSENT in request.GET})


@anyone(WRITE)
def logout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("home")


def _onward(request: HttpRequest) -> HttpResponse:
    goal = request.GET.get("next", "")
    if UNSENT in request.GET:
        messages.warning(request, "You are logged in. The form that you sent before was not processed. Send it again.")
    return redirect(goal if is_local(goal) else "home")


@anyone(BOTH)
def forgotten(request: HttpRequest) -> HttpResponse:
    """The answer and its speed are the same for any address, so that it tells nobody who has an account."""
    form = forms.Forgotten(request.POST or None) if mail.is_set_up() else None
    if form and form.is_valid():
        throttle.reset(request, form.cleaned_data["email"])
        for person in accounts.with_address(form.cleaned_data["email"])[:3]:
            text = f"To set a new password for {person}, open this link:\n\n{accounts.password_link(person)}\n"
            mail.send([person], settings.SITE.title, text)
        messages.info(
            request, "If that address has an account, a link is on its way to it. If none arrives, ask an organiser."
        )
        return redirect("login")
    return render(request, "accounts/forgotten.html", {"form": form})


class SetPassword(PasswordResetConfirmView):
    template_name, form_class = "accounts/set_password.html", forms.NewPassword
    post_reset_login, success_url = True, reverse_lazy("home")

    def form_valid(self, form: Any) -> HttpResponse:
        with transaction.atomic():
            response = super().form_valid(form)
            Event.record(form.user, "set a password by a link")
            revoked = accounts.revoke_tokens(form.user, form.user)
        messages.info(self.request, f"Your password is set.{_of_revoked(revoked)}")
        return response


def _of_revoked(tokens: int) -> str:
    return f" That has revoked {count(tokens, 'API token')}. Make a new one if you need it." if tokens else ""


@logged_in(BOTH)
def account(request: UserRequest) -> HttpResponse:
    """A new token is shown in this one answer, and is never stored."""
    form, token = forms.TokenName(request.POST or None), None
    if form.is_valid():
        try:
            form, token = forms.TokenName(), accounts.new_token(request.user, form.cleaned_data["name"])
        except RefusedError as refusal:
            form.add_error(None, refusal.text)
    memberships = request.user.memberships.select_related("challenge", "team")
    context = {"form": form, "token": token, "memberships": memberships, "has_mail": mail.is_set_up()}
    return render(request, "accounts/account.html", context)


@logged_in(BOTH)
def mail_choices(request: UserRequest) -> HttpResponse:
    """Saving an address that is not yet confirmed sends its link again."""
    person = request.user
    form = forms.MailChoices(request.POST or None, initial={"email": person.email, "wants_mail": person.wants_mail})
    if form.is_valid() and "email" in form.changed_data:
        attempts = throttle.login(request, person.username)
        if person.check_password(form.cleaned_data["password"]):
            throttle.forgive(attempts)
        else:
            form.add_error("password", "Give your password to change the address.")
    if not form.is_valid():
        return render(request, "accounts/mail.html", {"form": form, "has_mail": mail.is_set_up()})
    person.email, person.wants_mail = form.cleaned_data["email"], form.cleaned_data["wants_mail"]
    if "email" in form.changed_data:
        person.is_verified = False if mail.is_set_up() else None
    if (
        sends_link := mail.is_set_up()
        and not person.is_verified
        and (person.wants_mail or "email" in form.changed_data)
    ):
        throttle.reset(request, person.email)
    with transaction.atomic():
        person.save(update_fields=["email", "wants_mail", "is_verified"])
        if "email" in form.changed_data:
            Event.record(person, "changed their e-mail address")
        if sends_link:
            mail.ask_to_verify(person)
    messages.info(request, _LINK_SENT.format(person.email) if sends_link else "Saved.")
    return redirect("account")


@anyone(BOTH)
def verify(request: HttpRequest, token: str) -> HttpResponse:
    """It takes a press of a button, as mail scanners open every link."""
    person = mail.to_verify(token)
    if not person or request.method != "POST":
        return render(request, "accounts/verify.html", {"person": person})
    if Person.objects.filter(pk=person.pk, email=person.email).exclude(is_verified=True).update(is_verified=True):
        Event.record(person, "confirmed their e-mail address")
    messages.info(request, f"{person.email} is confirmed.")
    return redirect("home")


@logged_in(WRITE)
@transaction.atomic
def revoke(request: UserRequest, number: int) -> HttpResponse:
    if not Token.objects.filter(pk=number).exists():
        messages.info(request, "That token is already revoked.")
        return redirect("account")
    token = get_object_or_404(request.user.tokens, pk=number)
    token.delete()
    Event.record(request.user, f"revoked the token {token.name}")
    messages.info(request, f"The token {token.name} no longer works.")
    return redirect("account")


@logged_in(BOTH)
def change_password(request: UserRequest) -> HttpResponse:
    form = forms.ChangedPassword(request.user, request.POST or None)
    attempts = throttle.login(request, request.user.username) if form.is_bound else []
    if form.is_valid():
        throttle.forgive(attempts)
        person = form.save(commit=False)
        with transaction.atomic():
            person.save()
            Event.record(person, "changed their password")
            revoked = accounts.revoke_tokens(person, person)
        auth.update_session_auth_hash(request, person)
        messages.info(request, f"Your password is changed.{_of_revoked(revoked)}")
        return redirect("account")
    return render(request, "accounts/change_password.html", {"form": form})
