"""Who may create a challenge, and who organises one."""

from tests.challenges import zipped
from tests.sites import User, body, entrant, load

# isort: split
from fairmark.server.models import Organiser

PAGE = "/challenges/c/organisers/"


def test_an_administrator_lets_someone_create_challenges():
    root, ada = User("root", organiser=True), User("ada")
    for may, status in (("", 403), ("yes", 200), ("", 403)):
        root.pages.post(f"/organise/people/{ada.person.pk}/may-create", {"may": may})
        assert ada.pages.get("/organise/new/").status_code == status


def test_an_organiser_invites_another_who_can_then_never_enter():
    load()
    boss, second = User("boss").organise(), User("Second")
    entrant()
    assert "has entered this challenge" in body(boss.pages.post(PAGE, {"name": "ada"}))
    assert "There is no user bob" in body(boss.pages.post(PAGE, {"name": "bob"}))
    assert "needs an organiser" in body(boss.pages.post(PAGE, {"remove": Organiser.objects.get().pk}))
    boss.pages.post(PAGE, {"name": "second"})
    assert second.pages.get("/challenges/c/entrants/").status_code == 200
    boss.pages.post(PAGE, {"remove": Organiser.objects.last().pk})
    assert second.pages.get("/challenges/c/entrants/").status_code == 403
    assert "organis" in body(second.pages.post("/challenges/c/team/", {"team": "Insiders"}))
    assert not second.person.memberships.exists()


def test_the_queue_and_the_log_show_each_only_their_own_challenges():
    load()
    boss, other = User("boss").organise(), User("other").create("own")
    entrant().send(zipped(), method="PRIVATE")
    for path, text in (("/organise/", "Team ada"), ("/organise/log/", "ada")):
        assert (text in boss.read(path), text in other.read(path)) == (True, False)
    assert ("created own" in boss.read("/organise/log/"), "created own" in other.read("/organise/log/")) == (
        False,
        True,
    )
