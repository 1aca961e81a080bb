"""What SQLite gives a site for nothing, and PostgreSQL has to be told."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from threading import Barrier

import pytest

from tests import stores
from tests.challenges import zipped
from tests.sites import (
    PHASE,
    Server,
    User,
    configure,
    drain_queue,
    entrant,
    fairmark,
    kept_in,
    load,
    open_site,
    stored,
    value,
)
from tests.support import command, until, write

# isort: split
from django.db import Error, OperationalError, connection, transaction
from django.test import RequestFactory
from django.utils import timezone

from fairmark.server import actions, queue, store, submitting, teams, throttle
from fairmark.server.judging import assigning
from fairmark.server.models import Challenge, Event, Job, Phase, Result, Submission, Worker
from fairmark.server.refusals import RefusedError, is_outage
from fairmark.server.transfer import backup, rows
from fairmark.server.uploads import upload_of
from fairmark.server.work import worker

pytestmark = kept_in("postgres")


def at_once(*deeds):
    """How many were not refused. Each is held before every statement, so that the others can come between."""
    together = Barrier(len(deeds))

    def slowly(execute, sql, *more):
        time.sleep(0.02)
        return execute(sql, *more)

    def do(deed):
        connection.ensure_connection()
        together.wait()
        try:
            with connection.execute_wrapper(slowly):
                return deed() is not False
        except RefusedError:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(len(deeds)) as pool:
        return sum(pool.map(do, deeds))


def test_a_quota_admits_one_of_those_that_come_at_once():
    load()
    ada, phase, file = entrant(), Phase.objects.get(), zipped()

    def send():
        with upload_of(file) as upload:
            submitting.submit(ada.person, phase, upload, {"method": "m"})

    assert (at_once(*[send] * 4), len(stored("uploads"))) == (1, 1)


def test_a_teams_name_goes_to_one_and_nobody_both_enters_and_judges():
    load()
    challenge, people = Challenge.objects.get(), [User(name).person for name in ("a", "b", "c", "jo")]
    enter = lambda person, team: lambda: teams.apply(person, challenge, team=team, accepts=True)  # noqa: E731
    assert at_once(*(enter(person, "Same") for person in people[:3])) == 1
    assert at_once(enter(people[3], "Jo"), lambda: assigning.appoint("boss", challenge, "jo")) == 1


def test_guesses_at_once_do_not_pass_the_limit():
    configure("logins = 2")
    assert at_once(*[lambda: throttle.login(RequestFactory().get("/"), "ada")] * 6) == 2


def test_a_team_chooses_one_and_a_job_is_queued_and_taken_once():
    load(phase="quota = { total = 9 }\nfinal = true\ncloses = 2998-01-01\nreveal = 2999-01-01")
    ada, boss = entrant(), User("boss", organiser=True)
    ada.score(zipped(1))
    ada.score(zipped(2))
    first, second = Submission.objects.all()
    at_once(*(lambda own=own: actions.act(ada.person, own, "choose") for own in (first, second)))
    at_once(*[lambda: actions.rescore(boss.person, first.phase)] * 3)
    waiting = Job.objects.filter(state="queued")
    assert Submission.objects.filter(chosen=True).count() == 1
    assert sorted(waiting.values_list("kind", flat=True)) == ["rank", "score", "score"]
    assert at_once(*[lambda job=waiting.first(): bool(queue.take(job.pk, "w"))] * 3) == 1  # noqa: B008


def test_stored_values_come_back_with_their_order_and_kind():
    load(scoring='metrics = ["hd95", "dice"]\nabsent = "skip"\nlabels = { zebra = 2, ox = 1 }')
    scores = entrant().score(zipped(1))["scores"]
    assert [own["metric"] for own in scores[:2]] == ["hd95", "dice"]
    assert list(Phase.objects.get().scoring.options["labels"]) == ["zebra", "ox"]
    odd = {"zz": [1e22, -0.0, 1.0, 0.1 + 0.2, 2**70], "a": "\0\ud800"}
    Submission.objects.update(feedback=odd)
    assert repr(Submission.objects.get().feedback) == repr(odd)


def test_nul_and_long_text_are_no_fault():
    load()
    ada, boss = entrant(), User("boss", organiser=True)
    made = ada.send(zipped(), key="k\0").json()
    Submission.objects.update(method="long" * 50)
    queue.fail(queue.take(Job.objects.get(submission=1).pk, "w"), "said\0this")
    assert (ada.look(made)["method"], Event.objects.first().text[-9:]) == ("long" * 50, "said\ufffdthis")
    assert boss.pages.get("/organise/log/", {"search": "\0"}).status_code == 200
    assert ada.api.get("/api/v1/challenges/c%00").status_code == 404


@pytest.mark.parametrize("hours", [-5, 5])
def test_a_machine_with_a_wrong_clock_neither_takes_nor_loses_a_lease(hours, monkeypatch):
    load()
    entrant().send(zipped())
    now, (ours, theirs) = timezone.now, Job.objects.all()
    queue.take(ours.pk, "right")
    with monkeypatch.context() as there:
        there.setattr(timezone, "now", lambda: now() + timedelta(hours=hours))
        queue.take(theirs.pk, "wrong")
        worker._check_in(Worker(name="wrong", machine="other", pid=os.getpid()))
    queue.sweep([])
    assert ([own.state for own in Job.objects.all()], queue.living_workers().count()) == (["running"] * 2, 1)


def test_a_worker_elsewhere_is_not_taken_for_dead_though_its_host_has_the_same_name():
    load()
    job = queue.take(Job.objects.get().pk, "far")
    Worker.objects.create(name="far", host="box", machine="other", pid=2**30)
    worker._check_in(Worker(name="near", host="box", machine="this", pid=os.getpid()))
    assert queue.renew(job)


def test_a_connection_that_is_lost_in_a_job_costs_no_attempt(postgres):
    load()
    ada = entrant()
    made, job = ada.send(zipped(1)).json(), queue.take(Job.objects.get(submission=1).pk, "w")
    postgres.ask(f"SELECT pg_terminate_backend({connection.connection.info.backend_pid}, 10000)")
    worker.run_job(job)
    assert (ada.look(made)["state"], Job.objects.get(pk=job.pk).attempts) == ("queued", 0)


def stall(postgres):
    """In a transaction, until the server ends the session."""
    with transaction.atomic(), connection.cursor() as cursor:
        process = connection.connection.info.backend_pid
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '1ms'")
        until(lambda: not postgres.ask(f"SELECT 1 FROM pg_stat_activity WHERE pid = {process}"))
        cursor.execute("SELECT 1")


def test_a_session_that_is_ended_for_stalling_costs_no_attempt(postgres, monkeypatch):
    load()
    ada = entrant()
    made, job = ada.send(zipped(1)).json(), queue.take(Job.objects.get(submission=1).pk, "w")
    monkeypatch.setitem(worker._WORK, "score", lambda *_: stall(postgres))
    worker.run_job(job)
    job.refresh_from_db()
    assert (ada.look(made)["state"], job.attempts, "idle-in-transaction" in job.log) == ("queued", 0, True)


@pytest.mark.parametrize(("code", "is_lost"), [("25P03", True), ("25P04", True), ("57P05", True), ("25P02", False)])
def test_each_of_the_servers_time_limits_on_a_session_is_an_outage(code, is_lost):
    with pytest.raises(Error) as caught, connection.cursor() as cursor:
        cursor.execute(f"DO $$ BEGIN RAISE SQLSTATE '{code}'; END $$")
    assert is_outage(caught.value) == is_lost


def test_an_upload_stays_if_the_answer_to_its_commit_is_lost(monkeypatch):
    load()
    ada, commit = entrant(), connection.commit

    def unanswered():
        commit()
        raise OperationalError("the connection is lost")

    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", unanswered)
        assert ada.send(upload := zipped(), key="k").status_code == 503
    drain_queue()
    assert (value(ada.look(ada.send(upload, key="k").json())), Submission.objects.count()) == (1, 1)


def test_site_and_worker_outlast_a_restart_of_the_database(postgres):
    load()
    ada = entrant()
    with Server() as server, server.client(ada) as client:
        send = lambda: client.post(  # noqa: E731
            f"/api/v1{PHASE}/submissions", files={"file": zipped().open("rb")}, data={"method": "m"}
        )
        (process,) = until(lambda: Worker.objects.exists() and server.process.children())
        connection.close()
        postgres.stop()
        try:
            assert [own.status_code for own in (send(), client.get(f"{PHASE}/"), client.get("/"))] == [503] * 3
        finally:
            postgres.start()
        assert send().status_code == 201
        until(Result.objects.exists)
        assert (server.process.children(), stores.PASSWORD in server.log.read_text()) == ([process], False)


def test_machines_that_start_at_once_make_the_tables_once(postgres):
    write("new/storage.toml", postgres.new())
    write("new/site.toml", "")
    with ThreadPoolExecutor(2) as pool:
        done = pool.map(lambda name: fairmark("challenge", "organiser", "new", name), "ab")
        assert [own.stderr[:17] for own in done] == ["a is an organiser", "b is an organiser"]


def test_a_worker_that_lacks_the_sites_files_is_refused():
    write("far/site.toml", "")
    write("far/storage.toml", Path("site/storage.toml").read_text())
    assert "far/files does not hold the files of the database" in command("worker", "far").stderr


def test_a_database_that_is_unfit_or_not_the_sites_is_refused(postgres, monkeypatch):
    def said(text):
        write("site/storage.toml", text)
        return " ".join(command("challenge", "organiser", "site").stderr.split())

    assert "is SQL_ASCII" in said(postgres.new("TEMPLATE template0 ENCODING SQL_ASCII"))
    taken = postgres.new()
    postgres.ask("CREATE TABLE patients (id int)", postgres.last)
    assert "Another application has the table patients" in said(taken)
    assert "holds files, but the database" in said(empty := postgres.new(f"TEMPLATE {postgres.tables}"))
    write("site/site.sqlite3", "")
    assert "`fairmark challenge move`" in said(empty)
    monkeypatch.setenv("FAIRMARK_DATABASE_PASSWORD", "a-wrong-one")
    assert "authentication failed" in said(empty) and "a-wrong-one" not in said(empty)


def test_a_restored_copy_keeps_off_the_originals_database():
    load()
    command("challenge", "backup", "site", "kept.zip")
    assert command("challenge", "restore", "kept.zip", "copy").exit_code == 0
    assert (connection.vendor, Challenge.objects.count()) == ("sqlite", 1)
    write("twin/storage.toml", Path("site/storage.toml").read_text())
    open_site(Path("site"))
    entrant()
    assert "There is a site in the database" in command("challenge", "restore", "kept.zip", "twin").stderr


def test_a_backup_is_of_one_moment_and_brings_back_a_lost_database(site, postgres, monkeypatch):
    load()
    ada, own, counter = entrant(), postgres.last, rows._counter
    ada.score(zipped(1), publish=True)
    board, changes = ada.board(), "UPDATE server_submission SET method = 'later'; DELETE FROM server_token"
    with monkeypatch.context() as patch:
        patch.setattr(rows, "_counter", lambda *given: postgres.ask(changes, own) or counter(*given))
        backup.back_up(site, Path("kept.zip"))
    write("site/storage.toml", postgres.new())
    assert "There is no site" in command("worker", "site").stderr
    assert command("challenge", "restore", "kept.zip", "site", "--replace").exit_code == 0
    assert ada.board() == board
    assert not store.has(postgres.ask("SELECT key FROM server_seal", own)[0][0])
