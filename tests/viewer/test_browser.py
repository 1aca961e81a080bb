"""The viewer in Chromium."""

import contextlib
import io
import json
import re
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import fairmark
from fairmark.viewer.server import view
from tests.support import CUBE, TWO, at, boxes, command, place, save_all, score, write

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
expect.set_options(timeout=60_000)
TRUTH = (86, 180, 233)


@contextlib.contextmanager
def visiting(browser, folder="result", **options):
    """No page may have a fault, or ask another server for anything."""
    with view(folder, **options) as viewer, browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: request.url.startswith((viewer.url, "data:")) or faults.append(request.url))
        page.goto(viewer.url)
        yield page
        page.wait_for_load_state()
        assert faults == []


def settled(page):
    page.wait_for_load_state()
    expect(page.locator("#scene")).to_have_attribute("aria-busy", "false")
    return page


def go(page, action):
    with page.expect_navigation(url=lambda url, old=page.url: url != old, wait_until="commit"):
        page.evaluate("window.isOld = true")
        action()
    page.wait_for_function("() => !window.isOld && document.readyState === 'complete'")


def open_first(page):
    go(page, page.locator("#cases tbody a").first.click)


def heading(page):
    return page.locator("h1").inner_text()


def screen(pane):
    return np.asarray(Image.open(io.BytesIO(pane.screenshot())).convert("RGB")).astype(int)


def box_of(flags):
    """Left, top, right and bottom."""
    rows, columns = flags.nonzero()
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def coloured(pixels, colour):
    return np.abs(pixels - colour).max(axis=2) < 40


def test_kits_worst_case_is_one_click_from_the_start(browser, data):
    write("cases.txt", "case_00000\ncase_00020\ncase_00023")
    score(data / "kits/truth", data / "kits/nnunet", ["dice", "hd"], cases="cases.txt", out="result")
    with visiting(browser) as page:
        open_first(page)
        assert (heading(settled(page)), page.locator("#on").input_value()) == ("case_00023", "2")
        assert coloured(screen(page.locator(".pane").first), TRUTH).any()
        expect(page.get_by_role("button", name="Hausdorff distance")).to_contain_text("16.1 mm")


def test_totalsegs_missed_structure_is_one_click_from_the_start_and_lies_over_its_scan(browser, data):
    folder = data / "totalseg"
    score(folder / "example_seg.nii.gz", folder / "example_seg_fast.nii.gz", out="result")
    (voxel,) = np.argwhere(np.asarray(nibabel.load(folder / "example_seg.nii.gz").dataobj) == 13)
    value = nibabel.load(folder / "example_ct_sm.nii.gz").get_fdata()[*voxel]
    with visiting(browser, images=folder / "example_ct_sm.nii.gz") as page:
        open_first(page)
        expect(page.locator("#readout")).to_contain_text(f"Voxel {', '.join(map(str, voxel))} ")
        expect(page.locator("#readout")).to_contain_text(f"value {value:g} · truth: 13 · example_seg_fast: nothing")


def test_cocos_worst_image_is_one_click_from_the_start_and_its_boxes_lie_on_its_pixels(browser, data):
    truth = data / "coco/instances_val2014_100.json"
    evidence = fairmark.score_boxes(truth, data / "coco/boxes.json", out="result").evidence
    errors = [
        *evidence["objects"].filter(fate="missed")["case"],
        *(c for c, fate in evidence["predictions"]["case", "fate"].rows() if fate not in (None, "found", "ignored")),
    ]
    worst, coco = max(set(errors), key=errors.count), json.loads(truth.read_text())
    (image,) = (image for image in coco["images"] if image["file_name"].startswith(worst))
    ends = np.array([a["bbox"] for a in coco["annotations"] if a["image_id"] == image["id"]])
    ends = np.r_[ends[:, :2].min(axis=0), (ends[:, :2] + ends[:, 2:]).max(axis=0)]
    Image.new("RGB", (image["width"], image["height"]), "white").save(place(f"val/{image['file_name']}"))
    with visiting(browser, images="val") as page:
        open_first(page)
        assert heading(settled(page)) == worst
        photo = settled(page).locator(".pane image").bounding_box()
        drawn = np.array([[*own.bounding_box().values()] for own in page.locator(".shape.side-0 rect").all()])
    found = np.r_[drawn[:, :2].min(axis=0), (drawn[:, :2] + drawn[:, 2:]).max(axis=0)] - [photo["x"], photo["y"]] * 2
    assert found * image["width"] / photo["width"] == pytest.approx(ends, abs=8)  # the stroke counts in a box


@pytest.mark.slow
def test_the_demos_worst_cases_are_one_click_from_the_start(browser):
    assert "fairmark view fairmark-demo/segmentation/result --images" in command("demo").stdout
    results = {path.parts[1]: path.parent for path in Path("fairmark-demo").rglob("run.json")}
    assert len(results) == 7
    for task, result in results.items():
        images = Path("fairmark-demo", task, "images")
        with visiting(browser, result, images=images if images.exists() else None) as page:
            values = [float(cell.split()[-1]) for cell in page.locator("#cases td:nth-child(2)").all_inner_texts()]
            assert values == sorted(values, reverse="lower is better" in page.content())
            first = page.locator("#cases tbody a").first.inner_text()
            open_first(page)
            assert (heading(page), page.locator(".warning").count()) == (first, 0)
            expect(page.locator(".pane .drawing > *, .tables td").first).to_be_attached()
            expect(page.locator(".pane image")).to_have_count(
                {"segmentation": 6, "detection": 6, "annotation": 1}.get(task, 0)
            )
            go(page, page.get_by_role("link", name="Likely errors in the truth").click)
            expect(page.get_by_role("status")).to_contain_text("finding")


GRIDS = {
    "plain": (np.eye(3), [[0, 1], [1, 1], [2, 1]]),
    "flipped": (np.eye(3), [[0, -1], [1, -1], [2, -1]]),
    "permuted": (np.eye(3), [[2, 1], [0, -1], [1, 1]]),
    "oblique": (nibabel.eulerangles.euler2mat(0.3, -0.2, 0.25), [[1, -1], [0, 1], [2, 1]]),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_the_outline_lies_on_its_voxels_and_on_the_side_that_the_letters_say(browser, grid):
    """The scan is bright just where the truth is: towards the patient's right, front and head."""
    rotation, orientation = GRIDS[grid]
    matrix = nibabel.affines.from_matvec(rotation @ np.diag([1, 1.5, 2]), (-20, 5, 100))
    mask = boxes(at[26:35, 17:23, 13:17], shape=(40, 28, 20))
    for path, array, stored in (
        ("truth", mask, orientation),
        ("team", mask, GRIDS["permuted"][1]),
        ("scans", mask * np.int16(99), GRIDS["flipped"][1]),
    ):
        nibabel.Nifti1Image(array, matrix).as_reoriented(np.array(stored)).to_filename(place(f"{path}/a.nii.gz"))
    score(out="result")
    with visiting(browser, images="scans") as page:
        page.goto(f"{page.url}case?case=a&zoom=whole")
        panes = settled(page).locator(".pane").all()
        page.locator(".cross").evaluate_all("all => all.forEach(one => one.remove())")
        outlined, corners = [screen(pane) for pane in panes], []
        page.get_by_role("button", name="Hide drawings").click()
        for pane, drawn, letters, (wide, high) in zip(
            panes, outlined, ("RLAP", "RLSI", "APSI"), ((9, 9), (9, 8), (9, 8)), strict=True
        ):
            is_bright = (bare := screen(pane)).min(axis=2) > 250
            is_bright[:, :35] = is_bright[:, -35:] = is_bright[:22] = is_bright[-22:] = False  # the letters
            bright = box_of(is_bright)
            assert box_of((drawn != bare).any(axis=2)) == pytest.approx(bright + np.array([-1, -1, 1, 1]), abs=1.5)
            assert (bright[2] - bright[0]) / (bright[3] - bright[1]) == pytest.approx(wide / high, abs=0.05)
            assert (bright[2:] < np.array(drawn.shape[1::-1]) / 2).all()
            sides = [pane.locator(f".{side}").inner_text()[0] for side in ("left", "right", "top", "bottom")]
            assert "".join(sides) == letters
            corners.append({"x": int(bright[0]) + 2, "y": int(bright[1]) + 2})
        for pane, corner in zip(panes, corners, strict=True):  # at the top left in each plane is one and the same voxel
            pane.click(position=corner)
        position = nibabel.affines.apply_affine(matrix, (34, 22, 16))
        expect(page.locator("#readout")).to_contain_text(
            f"RAS {', '.join(f'{mm:.1f}' for mm in position)} mm · value 99 · truth: 1 · team: 1"
        )


def test_names_that_hold_html_stay_text(browser):
    name = "<img src=x onerror=alert(1)>\"'&amp;{{7}}#%41"
    closing = "</script><img src=x onerror=alert(2)>"
    for folder, array in (("truth", TWO), ("a", CUBE), ("b", CUBE), ("scans", CUBE)):
        save_all(folder, **{name: array, "plain": array})
    write("cases.csv", 'case,<b>site\n"{}",<i>\nplain,x'.format(name.replace('"', '""')))
    labels = {closing: 1, "<u>": 2}
    score(submissions={closing: "a", name: "b"}, labels=labels, cases="cases.csv", out="result")
    with visiting(browser, images="scans") as page:
        go(page, lambda: page.locator(".controls").get_by_label("<b>site").select_option("<i>"))
        expect(page.locator("#cases tbody th")).to_have_text([name])
        go(page, page.locator(".points a").click)
        assert (heading(settled(page)), name in page.title()) == (name, True)
        expect(page.locator("#readout")).to_contain_text(f"{closing}: ")
        page.locator("#note").fill(closing + name)
        go(page, lambda: page.keyboard.press("Enter"))
        assert settled(page).locator("#note").input_value() == closing + name
        for link in (None, "Likely errors in the truth", "Flagged (1)"):
            link and go(page, page.get_by_role("link", name=link).click)
            assert (name in page.locator("main").inner_text(), page.locator("img, b, i, u").count()) == (True, 0)


def test_all_of_it_works_by_keyboard_and_the_address_brings_the_view_back(browser):
    save_all("truth", a=CUBE, b=CUBE, c=CUBE)
    save_all("one", a=CUBE, b=boxes(at[4:14, 4:14, 4:14], at[20:22, 20:22, 20:22]), c=boxes(at[4:9, 4:14, 4:14]))
    save_all("two", a=boxes(at[4:6, 4:14, 4:14]), b=CUBE, c=boxes(at[4:6, 4:14, 4:14]))
    save_all("scans", **dict.fromkeys("abc", CUBE * np.int16(1000) - 1000))
    score(submissions=["one", "two"], out="result")
    with visiting(browser, images="scans") as page:
        press, readout = page.keyboard.press, page.locator("#readout")
        press("j"), go(page, lambda: press("Enter"))
        assert heading(settled(page)) == "c"
        press("w"), go(page, lambda: press("n"))
        assert (heading(settled(page)), page.locator("#window").input_value()) == ("b", "liver")
        press("j"), press("j"), press("j")
        expect(page.locator("[data-place][aria-current]")).to_have_text("False component: 8 mm³")
        expect(readout).to_contain_text("Voxel 20, 20, 20 ")
        page.locator(".pane").first.focus()
        for key in ("ArrowLeft", "Shift+ArrowDown", "Shift+PageDown", "PageUp", "+", "e"):
            press(key)
        expect(readout).to_contain_text("Voxel 21, 10, 11 ")
        expect(page.locator(".pane .corner")).to_have_text(
            ["axial 11 (0 to 23)", "coronal 10 (0 to 23)", "sagittal 21 (0 to 23)"] * 2
        )
        expect(page.locator("path.agreed")).to_have_count(6)
        expect(page).to_have_url(re.compile(r"style=errors.*at=21%2C10%2C11"))
        views = lambda: page.locator(".pane svg").evaluate_all("all => all.map(one => one.viewBox.baseVal.width)")  # noqa: E731
        before = views()
        assert before[:3] == pytest.approx(before[3:], rel=1e-3)
        page.reload()
        expect(readout).to_contain_text("Voxel 21, 10, 11 ")
        assert (settled(page).locator("#style").input_value(), views()) == ("errors", pytest.approx(before, rel=1e-3))
        press("f"), page.keyboard.type("the next slice"), go(page, lambda: press("Enter"))
        expect(readout).to_contain_text("Voxel 21, 10, 11 ")
        page.locator("h1").click(), go(page, lambda: press("t"))
        expect(page.locator("#cases tbody tr").nth(1)).to_contain_text("⚑ the next slice")


def test_the_table_and_the_plot_are_linked_and_a_choice_applies_at_once(browser):
    (
        save_all("truth", a=TWO, b=TWO),
        save_all("one", a=TWO, b=np.roll(TWO, 1, 0)),
        save_all("two", a=np.roll(TWO, 2, 0), b=TWO),
    )
    score(submissions=["one", "two"], metrics=["dice", "hd"], out="result")
    with visiting(browser) as page:
        page.locator("#cases tbody tr").first.hover()
        expect(page.locator(".points .linked")).to_have_text("b")
        go(page, lambda: page.get_by_label("Metric").select_option("hd"))
        expect(page.get_by_label("Metric")).to_be_focused()
        expect(page.locator("#cases .difference")).to_have_text(["1", "-2"])
        go(page, page.locator(".points a", has_text="a").click)
        assert (heading(settled(page)), page.locator(".pane").count()) == ("a", 6)
        page.locator("#layout").select_option("together")
        assert {"side-0", "side-1", "side-2"} == set(
            page.locator(".pane").first.locator(".outline").evaluate_all("all => all.map(one => one.classList[2])")
        )
        go(page, page.get_by_label("two").first.click)
        assert (settled(page).locator(".pane").count(), page.locator(".outline.side-2").count()) == (3, 0)


def test_after_back_the_controls_agree_with_the_page_and_an_unsaved_note_is_kept(browser):
    for folder in ("truth", "one", "two"):
        save_all(folder, a=CUBE, b=CUBE)
    score(submissions=["one", "two"], metrics=["dice", "hd"], out="result")
    with visiting(browser) as page:
        go(page, lambda: page.get_by_label("Metric").select_option("hd"))
        page.go_back()
        assert page.get_by_label("Metric").input_value() == "dice"
        page.get_by_label("Metric").evaluate("""select => {
            select.value = "hd";
            dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true }));
        }""")
        assert page.get_by_label("Metric").input_value() == "dice"
        open_first(page)
        settled(page).locator("#note").fill("typed")
        go(page, page.get_by_label("two").first.click)
        assert (settled(page).locator("#note").input_value(), page.locator("#unsaved").is_visible()) == ("typed", True)
        go(page, page.get_by_role("link", name="Next").click)
        assert (settled(page).locator("#note").input_value(), page.locator("#unsaved").is_visible()) == ("", False)


def test_a_click_anywhere_in_a_row_opens_its_case_but_selecting_text_does_not(browser):
    save_all("truth", a=CUBE, b=CUBE), save_all("one", a=boxes(at[4:9, 4:14, 4:14]), b=CUBE)
    score(submissions="one", out="result")
    with visiting(browser) as page:
        first, second = page.locator("#cases td:nth-child(2)").all()
        box = first.bounding_box()
        page.mouse.move(box["x"] + 2, middle := box["y"] + box["height"] / 2)
        page.mouse.down(), page.mouse.move(box["x"] + box["width"] - 2, middle, steps=3), page.mouse.up()
        assert page.evaluate("getSelection().toString().trim()") == "0.6667"
        with page.context.expect_page() as opened:
            first.click(modifiers=["ControlOrMeta"])
        assert heading(settled(opened.value)) == "a"
        go(page, second.click)
        assert heading(settled(page)) == "b"


def test_the_run_that_missed_is_shown_first_and_the_side_panel_hides_no_run_and_breaks_no_word(browser):
    save_all("truth", a=CUBE, b=CUBE)
    for seed in (1, 2, 3):
        save_all(f"attention_unet_seed{seed}", a=CUBE, b=CUBE * (seed != 2))
        save_all(f"baseline_unet_seed{seed}", **dict.fromkeys("ab", boxes(at[4:9, 4:14, 4:14])))
    score(submissions={"attention": "attention_*", "baseline": "baseline_*"}, out="result")
    with visiting(browser) as page:
        expect(page.locator("#cases tbody tr").first).to_have_text(re.compile(r"b\s+missed 0.6667\s+0.6667\s+0\s*$"))
        open_first(page)
        expect(settled(page).locator("figcaption").first).to_contain_text(re.compile(r"seed2\)\s+dice 0 \(missed\)"))
        assert page.locator(".algorithms").evaluate("list => list.scrollHeight <= list.clientHeight")
        assert page.locator("aside tbody a").first.evaluate("word => word.getClientRects().length") == 1
        assert page.locator("aside .scrolls").first.evaluate("table => table.scrollWidth <= table.clientWidth")
