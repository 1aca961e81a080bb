"""The viewer in Chromium: opening a KiTS case against nibabel's loading its files, and a table of 10,000 cases.

python -m benchmarks.viewer
"""

import contextlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import use_two_cores
from benchmarks.tables import table

KITS = Path(__file__).parents[2] / "shared/data/kits"
WITH_SCANS = {"case_00000": "The largest", "case_00023": "A small one"}


@contextlib.contextmanager
def viewer(browser, *arguments):
    """A new process, so that its first case finds nothing loaded."""
    command = [sys.executable, "-m", "fairmark", "view", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process, browser.new_context() as context:
        try:
            page = context.new_page()
            page.goto(re.search(r"http\S+", process.stdout.readline())[0])
            yield page
        finally:
            process.terminate()


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def opening(page, case):
    """From the click until all three planes are drawn, by the browser's clock."""
    page.locator("#cases").get_by_role("link", name=case).click()
    drawn = "document.querySelector('#scene[aria-busy=false] .outline') && performance.now()"
    seconds = page.wait_for_function(f"() => {drawn}").json_value() / 1000
    page.go_back()
    return seconds


def loading(*files):
    """The best of three, in the files' own type, which is nibabel's quickest way."""
    import nibabel
    import numpy as np

    return min(timed(lambda: [np.asarray(nibabel.load(file).dataobj) for file in files]) for _ in range(3))


def write_scan(case, folder):
    """KiTS's scans are not among the data, so this is noise of a CT's size and type, brighter in the kidneys."""
    import nibabel
    import numpy as np

    truth = nibabel.load(KITS / f"truth/{case}.nii.gz")
    values = np.asfortranarray(np.random.default_rng(0).integers(-30, 30, truth.shape[::-1], np.int16).T)
    values += 150 * np.asarray(truth.dataobj, np.int16)
    values[:, :100] = -1000
    nibabel.Nifti1Image(values, truth.affine).to_filename(folder / f"{case}.nii.gz")


@table("Case", "Viewer", "nibabel", "Ratio")
def cases(browser, folder):
    """Each of 17 KiTS cases is opened in a new viewer, in Chromium. The time runs from the click until all three planes
    are drawn. nibabel loads the same files, and gets the best of three tries. The scans are noise of a CT's size. Any
    case takes about 0.2 s, so the ratio is worst where the files are small.
    """
    import fairmark

    names = fairmark.score_segmentation(KITS / "truth", KITS / "nnunet", out=folder / "kits").cases
    files = {case: [KITS / side / f"{case}.nii.gz" for side in ("truth", "nnunet")] for case in names}
    times = []
    for case in names:
        with viewer(browser, folder / "kits") as page:
            ours = opening(page, case)
        times.append((loading(*files[case]), ours))

    def row(title, theirs, ours):
        return title, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2g}"

    yield row("The largest, masks alone", *max(times))
    yield row("The smallest, masks alone", *min(times))
    yield "The median of all, masks alone", "", "", f"{statistics.median(ours / theirs for theirs, ours in times):.2g}"
    (scans := folder / "scans").mkdir()
    for case, title in WITH_SCANS.items():
        write_scan(case, scans)
        with viewer(browser, folder / "kits", "--images", scans) as page:
            ours = opening(page, case)
        yield row(f"{title}, with a scan", loading(*files[case], scans / f"{case}.nii.gz"), ours)


@table("Work", "Time")
def many_cases(browser, folder):
    """The table of cases has 10,000 cases, five algorithms and ten targets."""
    import numpy as np
    import polars as pl

    import fairmark

    algorithm, case, target = np.indices((5, 10_000, 10)).reshape(3, -1)
    columns = {"algorithm": algorithm, "case": case, "target": target, "site": case % 7}
    scores = pl.DataFrame(columns).cast(pl.String).with_columns(value=np.random.default_rng(0).beta(20, 3, len(case)))
    fairmark.rank(scores, metrics="dice", resamples=100, out=folder / "table")
    with viewer(browser, folder / "table") as page:
        home = page.url
        queries = ("", "sort=difference", "in.site=3&target=4", "find=77", "page=100")
        times = [timed(lambda query=query: page.goto(f"{home}?{query}")) for query in queries]
    yield "Loading, sorting or filtering it", f"{min(times):.1f} to {max(times):.1f} s"


def main():
    from playwright.sync_api import sync_playwright

    use_two_cores()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        cases(browser, Path(folder))
        many_cases(browser, Path(folder))


if __name__ == "__main__":
    main()
