"""A public board of 100 teams and 20 structures under 50 readers, against the site's plainest page."""

import argparse
import asyncio
import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measure import use_two_cores
from benchmarks.tables import table
from fairmark.challenge.checking.trial import try_challenge
from fairmark.challenge.file import read_challenge
from fairmark.demo.folder import save_volume
from fairmark.server.opening import open_site

TEAMS, STRUCTURES, CASES, READERS, SECONDS, ROUNDS = 100, 20, 20, 50, 4, 7
BOARD = "/challenges/c/phases/test/"
CHALLENGE = """
name = "c"
task = "segmentation"
publish = "all"
scoring = { metrics = ["dice", "iou", "hd95"], absent = "skip" }
ranking = { by = "modality", tie = 0.01, cutoff = 0.6 }
phases.test = { truth = "truth", cases = "cases.csv", quota = { total = 1 } }
"""


def write_maps(folder, random, error):
    """Each structure is a bar, whose end is off by up to `error` voxels."""
    for case in range(CASES):
        ends = 16 + random.integers(-error, error + 1, STRUCTURES)
        bars = (np.arange(32) < ends[:, None]) * np.arange(1, STRUCTURES + 1)[:, None]
        save_volume(folder / f"{case}.nii.gz", bars[..., None].repeat(2, axis=2).astype(np.uint8), (1, 1, 1))


def fill(home):
    """A site whose submissions are scored, and beside it the cookie of an entrant's session."""
    random = np.random.default_rng(0)
    write_maps(home / "truth", random, 0)
    (home / "cases.csv").write_text(
        "case,modality\n" + "".join(f"{n},{'CT' if n % 2 else 'MR'}\n" for n in range(CASES))
    )
    (home / "c.toml").write_text(CHALLENGE)
    open_site(home / "site", create=True)
    from django.test import Client

    from fairmark.server import access, loading, submitting, teams
    from fairmark.server.models import Person
    from fairmark.server.uploads import upload_of
    from fairmark.server.work.worker import take_one

    loading.load(challenge := read_challenge(home / "c.toml"), try_challenge(challenge))
    phase = access.phase_named("c", "test")
    for number in range(TEAMS):
        write_maps(home / "maps", random, 2 + number % 13)
        with zipfile.ZipFile(home / "maps.zip", "w") as archive:
            for file in (home / "maps").iterdir():
                archive.write(file, file.name)
        person = Person.objects.create_user(f"u{number}")
        teams.apply(person, phase.challenge, team=f"Team {number}", accepts=True)
        teams.decide(person, person.memberships.get(), approve=True)
        with upload_of(home / "maps.zip") as upload:
            details = {"method": f"Method {number}", "external_data": "ImageNet" * (number % 4 == 0)}
            submitting.submit(person, phase, upload, details)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: list(iter(lambda: take_one("w", "score"), False)), range(2)))
    (client := Client()).force_login(person)
    (home / "cookie").write_text(f"sessionid={client.cookies['sessionid'].value}")


@table("Work of a worker", "Time", "CPU time", "Size of the stored tests")
def make_boards(site):
    """A board has 100 teams, 20 structures, 20 cases and three metrics. A worker first makes the boards, then the
    verdict, and then the tests of all other pairs, targets and metrics.
    """
    open_site(site)
    from fairmark.server import queue
    from fairmark.server.models import Board, Phase
    from fairmark.server.work.worker import take_one

    def timed(what, work):
        before = os.times()
        work()
        *processor, elapsed = np.subtract(os.times(), before)
        return what, f"{elapsed:.1f} s", f"{sum(processor):.1f} s"

    Board.objects.all().delete()
    queue.note_change(Phase.objects.get())
    yield *timed("The boards", lambda: take_one("w", "rank")), ""
    if "report" in queue.QUEUES:
        yield *timed("The verdict", lambda: take_one("w", "report")), ""
        cells = timed("All other tests", lambda: list(iter(lambda: take_one("w", "report"), False)))
        stored = sum(map(len, filter(None, Board.objects.values_list("tests__content", flat=True))))
        yield *cells, f"{stored / 1e6:.1f} MB"


async def read(port, paths, headers, until, tally):
    """One reader on one connection, who asks again as soon as an answer is whole."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**20)
    while (started := time.perf_counter()) < until:
        writer.write(f"GET {paths[len(tally) % len(paths)]} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        tally.append((head.startswith(b"HTTP/1.1 200"), len(body), time.perf_counter() - started))
    writer.close()


async def crowd(port, paths, headers):
    tally, started = [], time.perf_counter()
    await asyncio.gather(*(read(port, paths, headers, started + SECONDS, tally) for _ in range(READERS)))
    fine, sizes, waits = zip(*tally, strict=True)
    rate = len(tally) / (time.perf_counter() - started)
    return len(tally), rate, fine.count(False), max(sizes), np.quantile(waits, 0.99)


def source_of(commit, home):
    """The variables under which Python runs that commit's fairmark."""
    archive = subprocess.run(["git", "archive", commit, "src"], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(home / "earlier", filter="data")
    return os.environ | {"PYTHONPATH": str(home / "earlier/src")}


def call(function, folder, variables):
    program = f"import sys, pathlib, benchmarks.site; benchmarks.site.{function}(pathlib.Path(sys.argv.pop()))"
    subprocess.run([sys.executable, "-c", program, folder], env=variables, check=True)


@contextmanager
def serving(site, variables):
    command = [sys.executable, "-m", "fairmark", "serve", str(site), "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as server:
        try:
            yield server, int(re.search(r":(\d+)/", server.stdout.readline())[1])
        finally:
            server.terminate()


def measure(server, port, paths, headers):
    """With the server's processor time for one request, on which other work on the machine has less effect."""
    before = sum(server.cpu_times()[:2])
    requests, *figures = asyncio.run(crowd(port, paths, headers))
    return *figures, (sum(server.cpu_times()[:2]) - before) / requests


@table("Page", "Requests a second", "Ratio to the simplest page", "99% answered within", "Failed", "Size", "CPU time")
def report(loads, turns):
    """`fairmark serve` then serves that site to fifty readers on the same two cores. Each asks again as soon as it has
    an answer. Rates are medians of 7 rounds of 4 seconds, and move by up to a fifth between runs. A visitor's board is
    cached as a whole, which is why it can be faster than the simplest page that has to be rendered.

    `--against COMMIT` also serves an earlier commit, in turns with this one. `--keep DIR` keeps the filled site.
    """
    rates = {name: statistics.median(turn[0] for turn in turns[name]) for name in loads}
    for name, rate in rates.items():
        _, errors, sizes, waits, costs = zip(*turns[name], strict=True)
        ratio = rate / rates["The simplest page" + ", logged in" * ("logged" in name)]
        size, cost = f"{max(sizes) / 1e3:.0f} kB", f"{1e3 * statistics.median(costs):.2f} ms"
        yield name, f"{rate:.0f}", f"{ratio:.2f}", f"{statistics.median(waits):.2f} s", sum(errors), size, cost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="An earlier commit, to serve the same site in turns.")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="Keep the filled site there, for the next run.")
    options = parser.parse_args()
    use_two_cores()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home = Path(folder)
        versions = {options.against: source_of(options.against, home)} if options.against else {}
        versions["this version"], filled = os.environ, options.keep or home / "filled"
        if not (filled / "cookie").exists():
            call("fill", filled, next(iter(versions.values())))  # a later version can open an earlier one's site
        servers = {}
        for number, (version, variables) in enumerate(versions.items()):
            print(f"{version}:", flush=True)
            call("make_boards", site := shutil.copytree(filled / "site", home / f"site-{number}"), variables)
            servers[version] = stack.enter_context(serving(site, variables))
        browser = "Accept-Encoding: gzip\r\n"
        views = [f"{BOARD}?target={t}&stratum=modality:+{m}" for t in range(1, STRUCTURES + 1) for m in ("CT", "MR")]
        logged_in = f"{browser}Cookie: {(filled / 'cookie').read_text()}\r\n"
        loads = {
            "The simplest page": (["/password/"], browser),
            "The board": ([BOARD], browser),
            "The board, without compression": ([BOARD], ""),
            "40 boards in turn": (views, browser),
            "The simplest page, logged in": (["/password/"], logged_in),
            "The board, logged in": ([BOARD], logged_in),
        }
        time.sleep(3)  # for the workers to start
        turns = {version: {name: [] for name in loads} for version in versions}
        for _, name, version in product(range(ROUNDS), loads, versions):
            turns[version][name].append(measure(*servers[version], *loads[name]))
    for version in versions:
        print(f"\n{version}:")
        report(loads, turns[version])


if __name__ == "__main__":
    main()
