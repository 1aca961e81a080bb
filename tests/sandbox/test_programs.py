"""Unpacking an entry. Nothing is run here."""

import gzip
import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairmark import InputError
from fairmark.sandbox.programs import check_hidden, unpack
from tests.challenges import zip_of
from tests.entries import image, link, program, script, tar
from tests.support import write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links")


def files(root):
    return {own.relative_to(root).as_posix(): own.read_text() for own in Path(root).rglob("*") if own.is_file()}


def test_layers_replace_and_delete_what_lies_below():
    lower = {"a/gone": "", "a/kept": "old", "b/old": "", "c/d/e": "", "lib": link("usr/lib"), "usr/lib/x": "x"}
    upper = {"a/.wh.gone": "", "a/kept": "new", "b/new": "new", "b/.wh..wh..opq": "", ".wh.c": "", "lib/y": "y"}
    upper["twin"] = link("a/kept", tarfile.LNKTYPE)
    wanted = {"a/kept": "new", "b/new": "new", "twin": "new", "usr/lib/x": "x", "usr/lib/y": "y"}
    assert files(program(image([lower, upper], Cmd=["x"])).root) == wanted
    packed = write("entry.tar.gz", gzip.compress(image([lower, upper], kind="oci", Cmd=["x"]).read_bytes()))
    assert files(program(packed).root) == wanted


NAMES = st.sampled_from(
    ["a", "b", "a/b", "a/mock", "a/.wh.mock", "a/.wh..wh..opq", "b/a/x", "../x", "../../outside/x", "input"]
)
PLACES = st.sampled_from(["a", "b", "..", "../../outside", "OUTSIDE", "OUTSIDE/mock", "a/mock", "../../outside/mock"])
MEMBERS = st.just("text") | st.tuples(PLACES, st.sampled_from([tarfile.SYMTYPE, tarfile.LNKTYPE]))


@given(st.lists(st.dictionaries(NAMES, MEMBERS, max_size=4), min_size=1, max_size=3))
def test_no_image_touches_a_file_outside_its_root(layers):
    mock = write("outside/mock", "MOCK").absolute()

    def member(own):
        return own if isinstance(own, str) else link(own[0].replace("OUTSIDE", str(mock.parent)), own[1])

    try:
        root = program(image([{name: member(own) for name, own in layer.items()} for layer in layers], Cmd=["x"])).root
        assert ([own.name for own in Path(root).parent.iterdir()], Path(root, "input").is_symlink()) == (
            ["root"],
            False,
        )
    except InputError:
        pass
    assert (files("outside"), mock.stat().st_nlink) == ({"mock": "MOCK"}, 1)


def test_an_image_brings_no_device_and_no_setuid_program():
    members = {"disk": {"type": tarfile.BLKTYPE}, "su": {"type": tarfile.REGTYPE, "mode": 0o6777}}
    root = Path(program(image([members], Cmd=["x"])).root)
    assert ((root / "disk").exists(), (root / "su").stat().st_mode & 0o7777) == (False, 0o755)


def test_a_zip_may_be_wrapped_made_on_a_mac_or_edited_on_windows():
    members = {
        "my entry/run": b"\xef\xbb\xbf#!/bin/sh\r\necho\r\n",
        "my entry/.libs/a": "a",
        "__MACOSX/my entry/._run": "",
    }
    home = program(zip_of(members)).mounts["/entry"]
    assert (files(home), os.access(f"{home}/run", os.X_OK)) == ({"run": "#!/bin/sh\necho\n", ".libs/a": "a"}, True)
    assert b"\r" not in Path(home, "run").read_bytes()


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        (lambda: zip_of({"run.sh": "#!/bin/sh"}), "holds no program called run. Rename run.sh to run"),
        (lambda: zip_of({"run": "echo"}), "names no interpreter"),
        (lambda: zip_of({"src/run": "#!/bin/sh", "model.pt": ""}), "model.pt would be left out"),
        (lambda: script("", big="0" * 200_000), "unpacks to more than 100 kB"),
        (lambda: image([{"big": "0" * 200_000}], kind="oci", Cmd=["x"]), "unpacks to more than 100 kB"),
        (lambda: image([{}]), "names no program to run"),
        (lambda: image([{}], architecture="s390x", Cmd=["x"]), "is built for linux/s390x.*--platform"),
        (lambda: image([{"a": link("a"), "a/b": ""}], Cmd=["x"]), "links form a loop"),
        (lambda: write("entry.tar", tar({"bin/sh": ""})), "a complete Docker or OCI image.*docker save"),
        (lambda: write("entry.tar", image([{"a": "0" * 9000}], Cmd=["x"]).read_bytes()[:5000]), "a complete Docker"),
        (lambda: write("entry.tar.gz", gzip.compress(os.urandom(9000))[:5000]), "entry.tar.gz"),
        (lambda: write("marks.csv", "case,x,y,z"), "is not a zip or a complete Docker"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_cause(entry, told):
    Path("home").mkdir()
    with pytest.raises(InputError, match=told):
        unpack(entry(), "system", Path("home").absolute(), 10**5)


def test_a_secret_may_not_lie_in_what_a_base_shows():
    check_hidden("system", [Path("site")])
    with pytest.raises(InputError, match="/usr/local/site is inside /usr"):
        check_hidden("system", [Path("/usr/local/site")])
