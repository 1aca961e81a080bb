"""The site behind nginx, set up as the manual says."""

import contextlib
import re
from pathlib import Path

import pytest

from tests.challenges import zipped
from tests.sites import PASSWORD, PHASE, Server, configure, entrant, load
from tests.support import command, needs, write
from tests.tls_proxy import HOST, URL, Proxy
from tests.visits import Visit, playwright

# isort: split
from django.contrib.auth.hashers import PBKDF2PasswordHasher

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def proxied(*options, more=""):
    configure(f'url = "{URL}"\n{more}')
    with Server("site", *options) as server, Proxy(server) as proxy:
        yield server, proxy


def test_in_a_browser_links_stay_on_the_public_address_and_cookies_need_tls():
    load()
    entrant()
    chromium, faults = needs("chromium"), []
    with proxied() as (server, proxy), playwright.sync_playwright() as driver:
        route = f"--host-resolver-rules=MAP {HOST}:443 127.0.0.1:{proxy.port}, MAP * ~NOTFOUND"
        options = [route, "--no-proxy-server", "--ignore-certificate-errors", "--disable-background-networking"]
        browser = driver.chromium.launch(executable_path=chromium, args=options)
        boss, ada = (Visit(browser, URL, 1100, faults) for _ in range(2))  # a request to elsewhere is a fault

        assert server.link().startswith(f"{URL}/password/")
        boss.go(server.link(), "Set a password for organiser")
        boss.fill({"New password": PASSWORD, "Repeat the password": PASSWORD})
        boss.press("Set the password", "Your password is set", "button")
        boss.go("/organise/people/", "ada")
        boss.press("Make a reset link for ada", "/password/", "button")
        link = re.search(r"http\S+/password/\S+/", boss.page.locator("main").inner_text())[0]
        assert link.startswith(f"{URL}/password/")

        ada.go(link, "Set a password for ada")
        ada.fill({"New password": PASSWORD, "Repeat the password": PASSWORD})
        ada.press("Set the password", "Your password is set", "button")
        ada.go(f"{PHASE}/submit", f"fairmark submit {URL}{PHASE}/")  # the missing slash is added by a redirect
        ada.fill({"File": zipped(1), "Method": "Engine"})
        ada.press("Submit", "This result is private", "button")
        assert ada.page.url.startswith(f"{URL}/submissions/")
        assert not re.search(r"http://|127\.0\.0\.1", ada.page.content())

        cookies = {own["name"]: own for own in ada.page.context.cookies()}
        assert {"sessionid", "csrftoken"} <= cookies.keys() and cookies["sessionid"]["httpOnly"]
        assert {(own["domain"], own["secure"], own["sameSite"]) for own in cookies.values()} == {(HOST, True, "Lax")}
        browser.close()
    assert faults == []


def test_a_form_is_taken_only_from_the_sites_own_pages_and_each_client_has_its_own_limit():
    load()
    ada = entrant()
    ada.person.password = PBKDF2PasswordHasher().encode(PASSWORD, "salt" * 6)  # as the server would, unlike the tests
    ada.person.save()

    def log_in(web, headers, **fields):
        web.get("/login/")
        form = {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": web.cookies["csrftoken"]}
        web.post("/login/", data=form | fields, headers=headers)
        return web.get("/account/").status_code == 200

    own = {"Origin": URL}
    with proxied("--workers", "0", more="logins = 2") as (server, proxy):
        assert log_in(proxy.client(), own)
        assert log_in(proxy.client(), {"Referer": f"{URL}/login/"})
        assert not log_in(proxy.client(), own, csrfmiddlewaretoken="x" * 32)
        for headers in ({}, {"Origin": f"http://{HOST}"}, {"Origin": "https://other.test"}, {"Origin": "null"}):
            assert not log_in(proxy.client(), headers), headers

        for number in (1, 2):
            assert not log_in(proxy.client(), own | {"X-Forwarded-For": f"127.0.1.{number}"}, password="wrong")
        assert not log_in(proxy.client(), own | {"X-Forwarded-For": "127.0.1.3"})
        assert log_in(proxy.client(source="127.0.0.2"), own)

        web = proxy.client()
        assert web.get("/").headers["Strict-Transport-Security"].startswith("max-age=31536000; includeSubDomains")
        assert web.get("/account/", follow_redirects=True).url == f"{URL}/login/?next=/account/"
        assert (web.head("/").status_code, web.get("/", headers={"Host": "other.test"}).status_code) == (200, 400)
        without_tls = server.client().get("/login/", headers={"Host": HOST})
        assert (without_tls.headers["Location"], dict(without_tls.cookies)) == (f"{URL}/login/", {})


def test_uploads_pass_the_proxy_and_a_refused_one_gets_the_sites_own_answer(monkeypatch):
    load(phase="quota = { total = 2 }")
    ada, path = entrant(), f"/api/v1{PHASE}/submissions"
    with proxied("--workers", "0") as (_, proxy), write("large.zip", b"PK").open("r+b") as file:
        monkeypatch.setenv("FAIRMARK_TOKEN", ada.token)
        monkeypatch.setenv("SSL_CERT_FILE", str(proxy.certificate))
        sent = command("submit", f"https://127.0.0.1:{proxy.port}/challenges/c/", zipped(), "--no-wait")
        assert sent.exit_code == 0, sent.stderr
        file.truncate(40_000_000)
        clients = proxy.client(), proxy.client(ada), proxy.client(ada)
        answers = [own.post(path, files={"file": ("large.zip", file)}, data={"method": "m"}) for own in clients]
        assert [answer.status_code for answer in answers] == [401, 201, 429], proxy.log.read_text()
        assert proxy.client(ada).get("/api/v1/openapi.json").status_code == 200
    assert list(Path("site/unfinished").iterdir()) == []
