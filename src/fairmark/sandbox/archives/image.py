"""A container image, as `docker save` writes it or as an OCI archive. No engine ever reads an entrant's archive."""

from __future__ import annotations

import bz2
import gzip
import json
import lzma
import os
import platform
import posixpath
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from fairmark.core.errors import InputError, some
from fairmark.io.amounts import spell_size
from fairmark.sandbox.archives.tree import Tree

_SAVE = "Save it with `docker save -o entry.tar NAME`, or with `podman save`."
_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZSTD = b"\x28\xb5\x2f\xfd"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_MOST_LAYERS, _JSON_BYTES = 500, 2**22
_GONE, _OPAQUE = ".wh.", ".wh..wh..opq"  # a layer's marks for what it deletes of those below


@dataclass(frozen=True)
class ImageConfig:
    """The command, variables and working folder that an image asks for."""

    command: list[str]
    variables: dict[str, str]
    folder: str


def unpack_image(path: Path, tree: Tree, room: int) -> ImageConfig:
    """Unpack the layers into the tree. An OSError is left to the caller."""
    try:
        with _opened(path, tree.root.parent, room) as archive:
            config, layers = _the_image(path, archive)
            for name in layers:
                with tarfile.open(fileobj=_plain(path, _member(archive, name)), mode="r|") as layer:
                    _apply(layer, tree)
            return _settings(config.get("config") or {}, tree)
    except InputError:
        raise
    except (tarfile.TarError, EOFError, LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = (
            f"{path} is not a zip or a complete Docker or OCI image ({str(error).splitlines()[0][:200].rstrip(':')})."
        )
        raise InputError(cause, _SAVE) from None


@contextmanager
def _opened(path: Path, scratch: Path, room: int) -> Iterator[tarfile.TarFile]:
    """Its members are read in any order, so a compressed one is inflated first."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if (stream := _plain(path, file)) is not file:
            file = stack.enter_context(TemporaryFile(dir=scratch))
            while chunk := stream.read(2**20):
                if file.write(chunk) and file.tell() > room:
                    raise InputError(f"{path} unpacks to more than {spell_size(room)}, the limit.", "Make it smaller.")
            file.seek(0)
        yield stack.enter_context(tarfile.open(fileobj=file, mode="r:"))


def _plain(path: Path, stream: IO[bytes]) -> IO[bytes]:
    start = stream.read(6)
    stream.seek(0)
    if start.startswith(_ZSTD):
        raise InputError(f"{path} is compressed with zstd.", "Save the image with gzip, or without compression.")
    return next((unpack(stream) for mark, unpack in _PACKED.items() if start.startswith(mark)), stream)


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    for spelling in (name, f"./{name}"):
        with suppress(KeyError):
            if stream := archive.extractfile(spelling):
                return stream
    raise LookupError(f"it lacks {name}")


def _json(archive: tarfile.TarFile, name: str) -> Any:
    return json.loads(_member(archive, name).read(_JSON_BYTES))


def _the_image(path: Path, archive: tarfile.TarFile) -> tuple[dict[str, Any], list[str]]:
    """The configuration and the layers of the one that is for this machine."""
    if {"manifest.json", "./manifest.json"} & set(archive.getnames()):
        listed = [(image["Config"], image["Layers"]) for image in _json(archive, "manifest.json")]
    else:
        listed = list(_in_index(archive, _json(archive, "index.json"), set()))
    images = [(_json(archive, config), layers) for config, layers in dict(listed[:100]).items()]
    systems = [f"{config.get('os', 'linux')}/{config.get('architecture')}" for config, _ in images]
    ours = f"linux/{_ARCHITECTURES.get(platform.machine(), platform.machine())}"
    if images and ours not in systems:
        cause = f"{path} is built for {some(dict.fromkeys(systems))}, but must run on {ours}."
        raise InputError(cause, f"Build it with --platform {ours}.")
    if systems.count(ours) != 1:
        raise InputError(f"{path} holds {systems.count(ours)} images.", "Save just one.")
    config, layers = images[systems.index(ours)]
    if len(layers) > _MOST_LAYERS:
        raise InputError(f"{path} has over {_MOST_LAYERS} layers.", "Build it in fewer steps.")
    return config, layers


def _in_index(archive: tarfile.TarFile, index: dict[str, Any], seen: set[str]) -> Iterator[tuple[str, list[str]]]:
    """An index may list images of other platforms that the archive leaves out."""

    def blob(descriptor: dict[str, str]) -> str:
        return f"blobs/{descriptor['digest'].replace(':', '/')}"

    if "layers" in index:
        yield blob(index["config"]), list(map(blob, index["layers"]))
    for name in map(blob, index.get("manifests", ())):
        if name not in seen:
            seen.add(name)
            with suppress(LookupError):
                yield from _in_index(archive, _json(archive, name), seen)


def _apply(layer: tarfile.TarFile, tree: Tree) -> None:
    fresh = set[Path]()  # a layer's marks do not delete what it brings itself
    while member := layer.next():
        if not (place := tree.place(member.name)):
            continue
        if place.name.startswith(_GONE):
            if place.name == _OPAQUE:
                _delete(list(place.parent.iterdir()), fresh, tree)
            elif gone := tree.place(posixpath.join(posixpath.dirname(member.name), place.name.removeprefix(_GONE))):
                _delete([gone], fresh, tree)
            continue
        fresh.update([place], () if place.parent in fresh else place.parents)
        if member.isdir():
            tree.add_folder(place)
        elif member.issym():
            tree.add_link(place, member.linkname)
        elif member.islnk():
            tree.add_twin(place, member.linkname)
        elif member.isreg() and (content := layer.extractfile(member)):
            tree.add_file(place, content, member.size, is_program=bool(member.mode & 0o111))
            os.utime(place, (0, min(max(member.mtime, 0), 2**32)))  # or Python would distrust its compiled files


def _delete(places: list[Path], fresh: set[Path], tree: Tree) -> None:
    for place in places:
        if place not in fresh:
            tree.remove(place)
        elif not place.is_symlink() and place.is_dir():
            _delete(list(place.iterdir()), fresh, tree)


def _settings(config: dict[str, Any], tree: Tree) -> ImageConfig:
    command = [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]
    assignments, folder = config.get("Env") or [], posixpath.join("/", config.get("WorkingDir") or "")
    if "\0" in (text := "".join([*command, *assignments, folder])) or len(text.encode()) > 30_000:
        raise ValueError("its command or its variables are too long, or are not text")
    variables = {name: value for name, _, value in (assignment.partition("=") for assignment in assignments) if name}
    tree.folder(folder)
    return ImageConfig(command, _account(tree, config.get("User") or "root") | variables, folder)


def _account(tree: Tree, user: str) -> dict[str, str]:
    """The program does not run as the image's user, but must find what was installed in that one's home."""
    if (passwd := tree.find("etc/passwd")).is_file():
        with passwd.open(encoding="utf-8", errors="replace") as stream:
            for fields in (line.split(":") for line in stream.read(2**20).replace("\0", "").splitlines()):
                if len(fields) == 7 and user.partition(":")[0] in (fields[0], fields[2]):
                    return {"HOME": fields[5][:1000], "USER": fields[0][:1000]}
    return {}
