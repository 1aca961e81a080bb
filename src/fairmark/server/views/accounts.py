"""Registering, logging in, passwords and tokens."""

from __future__ import annotations

import threading
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import PasswordResetConfirmView
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.http import url_has_allowed_host_and_scheme

from fairmark.server import accounts, forms, throttle
from fairmark.server.models import Event
from fairmark.server.views.roles import BOTH, WRITE, Known, anyone, logged_in


@anyone(BOTH)
def register(request: HttpRequest) -> HttpResponse:
    form = forms.Registration(request.POST or None)
    if form.is_valid():
        throttle.registration(request)
        person = form.save(commit=False)
        try:
            with transaction.atomic():
                person.save()
                Event.record(person, "registered")
        except IntegrityError:
            form.add_error("username", "Someone has just taken that name.")
        else:
            auth.login(request, person)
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
    return render(request, "accounts/login.html", {"form": form})


@anyone(WRITE)
def logout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("home")


def _onward(request: HttpRequest) -> HttpResponse:
    goal = request.GET.get("next", "")
    return redirect(goal if goal.startswith("/") and url_has_allowed_host_and_scheme(goal, None) else "home")


@anyone(BOTH)
def forgotten(request: HttpRequest) -> HttpResponse:
    """The answer and its speed are the same for any address, so that it tells nobody who has an account."""
    form = forms.Forgotten(request.POST or None) if settings.SITE.mail else None
    if form and form.is_valid():
        throttle.reset(request, form.cleaned_data["email"])
        for person in accounts.with_address(form.cleaned_data["email"])[:3]:
            text = f"To set a new password for {person}, open this link:\n\n{accounts.password_link(person)}\n"
            threading.Thread(target=accounts.notify, args=(person, settings.SITE.title, text)).start()
        messages.info(request, "If that address has an account, a link is on its way to it.")
        return redirect("login")
    return render(request, "accounts/forgotten.html", {"form": form})


class SetPassword(PasswordResetConfirmView):
    template_name, form_class = "accounts/set_password.html", forms.NewPassword
    post_reset_login, success_url = True, reverse_lazy("home")

    def form_valid(self, form: Any) -> HttpResponse:
        """Whoever had the account before may have made tokens."""
        response = super().form_valid(form)
        form.user.tokens.all().delete()
        Event.record(form.user, "set a password by a link")
        messages.info(self.request, "Your password is set.")
        return response


@logged_in(BOTH)
def account(request: Known) -> HttpResponse:
    """A new token is shown in this one answer, and is never stored."""
    form, token = forms.Named(request.POST or None), None
    if form.is_valid():
        form, token = forms.Named(), accounts.new_token(request.user, form.cleaned_data["name"])
    memberships = request.user.memberships.select_related("challenge", "team")
    return render(request, "accounts/account.html", {"form": form, "token": token, "memberships": memberships})


@logged_in(WRITE)
def revoke(request: Known, number: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=number)
    token.delete()
    Event.record(request.user, f"revoked the token {token.name}")
    messages.info(request, f"The token {token.name} no longer works.")
    return redirect("account")


@logged_in(BOTH)
def change_password(request: Known) -> HttpResponse:
    form = forms.ChangedPassword(request.user, request.POST or None)
    attempts = throttle.login(request, request.user.username) if form.is_bound else []
    if form.is_valid():
        throttle.forgive(attempts)
        auth.update_session_auth_hash(request, form.save())
        Event.record(request.user, "changed their password")
        messages.info(request, "Your password is changed.")
        return redirect("account")
    return render(request, "accounts/change_password.html", {"form": form})
