"""A site on the small disk that `test_queue.py` has mounted at ./disk."""

import contextlib
import re
from pathlib import Path

from tests.challenges import zipped
from tests.sites import PHASE, Server, User, entrant, load, open_site, value
from tests.support import until

open_site(Path("disk/site"), create=True)
load(phase="quota = { total = 3 }")
ada = entrant()
scored, content = ada.score(zipped(1), publish=True), zipped(2).read_bytes()
waiting, board = ada.send(zipped(2)).json(), User().board()


def fill():
    with contextlib.suppress(OSError), Path("disk/filler").open("ab", buffering=0) as filler:
        while filler.write(b"x" * 4096):
            pass


def send(file):
    return client.post(f"/api/v1{PHASE}/submissions", files={"file": ("a.zip", file)}, data={"method": "m"})


def then_fill():
    """An upload that finds room when it begins, and none before it ends."""
    yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.zip"\r\n\r\n' + b"0" * 2**21
    until(lambda: any(Path("disk/site/unfinished").glob("*.zip")))
    fill()
    yield b"0" * 2**21


with Server("disk/site", "--workers", "0") as server, server.client(ada) as client:
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    headers["Content-Length"] = str(len(next(then_fill())) + 2**21)
    refusals = [
        send(b"0" * 20_000_000),
        client.post(f"/api/v1{PHASE}/submissions", content=then_fill(), headers=headers),
    ]
    fill()
    refusals.append(send(content))
    for refusal in refusals:
        assert (refusal.status_code, refusal.json()["detail"][:25]) == (507, "The server's disk is full"), refusal.text
    token = re.search(r'token" value="(\w+)', client.get("/login/").text)[1]
    for number in range(1000):  # until the database's log can grow no more
        page = client.post("/login/", data={"csrfmiddlewaretoken": token, "username": str(number)})
        if page.status_code != 200:
            break
    assert page.status_code == 507 and "disk is full" in page.text, page.text
    assert client.get(f"/api/v1{PHASE}/board").json() == board

with Server("disk/site") as server, server.client(ada) as client:
    assert client.get(f"/api/v1/submissions/{waiting['id']}").json()["state"] == "queued"
    Path("disk/filler").unlink()
    until(lambda: ada.look(waiting)["state"] == "scored")
    assert (value(ada.look(waiting)), ada.look(scored), ada.left()) == (
        1 - 2.5 / 16,
        scored | {"url": ada.look(scored)["url"]},
        1,
    )
    assert send(content).status_code == 201
print("nothing was lost")
