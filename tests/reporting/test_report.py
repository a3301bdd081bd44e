import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from centernet.reporting import lettering
from tests.cli.test_video import clip
from tests.support import coco, photo, write

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file offline; afterwards, no script may have failed and nothing else may have been fetched."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))

    def go(path):
        page.goto(Path(path).absolute().as_uri())
        return page

    yield go
    assert trouble == []


def test_slider_redraws_boxes_and_updates_precision_and_recall(visit, run):
    page, figures = visit(run.folder / "report.html"), run.metrics["validation"]

    def state():
        return (
            float(page.inner_text("#precision")),
            float(page.inner_text("#recall")),
            page.locator(".found rect").count(),
        )

    start = state()
    assert start[:2] == pytest.approx((figures["precision"], figures["recall"]), abs=1e-3)
    page.fill("#threshold", "0.01")
    assert state()[0] < start[0] and state()[1] >= start[1] and state()[2] > start[2]
    page.fill("#threshold", "0.99")
    assert state()[1:] == (0, 0)
    page.click("#reset")
    assert state() == start
    plain = page.locator("#images image").first.get_attribute("href")
    page.check("#heat")
    assert page.locator("#images image").first.get_attribute("href") != plain
    assert page.locator("#loss-chart polyline").count() == 5


def test_names_stay_text_in_a_comparison(visit, cli):
    name, files = "</script><script>throw 1</script>$x$", [f"<img src=x onerror=throw({i})>.jpg" for i in range(3)]
    document = coco(files)
    document["categories"][0]["name"] = name
    for file in files:
        photo(Path("set", file))
    write(Path("set/labels.json"), document)
    write(Path("<b>all.json"), [each | {"score": 0.9} for each in document["annotations"]])
    write(Path("half.json"), [each | {"score": 0.9} for each in document["annotations"][:3]])
    assert cli("grade", "<b>all.json", "half.json", "--data", "set", "--report", "r.html").status == 0
    page = visit("r.html")
    assert name in page.inner_text("main") and files[0] in page.inner_text("main")
    assert page.inner_text("#recall") == "1.000"
    page.get_by_role("tab", name="half.json").click()
    assert page.inner_text("#recall") == "0.500"


def test_report_stays_small_on_5000_images(cli, visit):
    document, rng = coco([f"{i}.jpg" for i in range(5000)]), np.random.default_rng(0)
    write(Path("labels.json"), document)
    guesses = [
        each | {"score": rng.random(), "bbox": (each["bbox"] + rng.normal(0, 3, 4)).tolist()}
        for each in document["annotations"] * 2
    ]
    Path("r.json").write_text(json.dumps(guesses))
    cli("grade", "r.json", "--data", "labels.json", "--report", "r.html")
    assert Path("r.html").stat().st_size < 1e6
    assert "of 10,000 objects" in visit("r.html").inner_text("#tally")


def test_annotated_video_plays(visit, cli, run):
    cli("detect", clip("a.mp4", 10, size=(255, 191)), "--weights", run.folder, "--out", "out")
    page = visit(write(Path("v.html"), '<video src="out/a.mp4" muted autoplay></video>'))
    page.wait_for_function("document.querySelector('video').ended")
    assert page.evaluate("document.querySelector('video').videoWidth") == 256


@pytest.mark.parametrize("fonts", [lettering._SYSTEM_FONTS, ()])
@pytest.mark.parametrize("pair", ["猫犬", "éü"])
def test_names_in_any_script_can_be_told_apart(monkeypatch, fonts, pair):
    monkeypatch.setattr(lettering, "_SYSTEM_FONTS", fonts)
    lettering._word.cache_clear()
    pictures = np.zeros((2, 30, 100, 3), np.uint8)
    for pixels, text in zip(pictures, pair, strict=True):
        lettering.write(pixels, text, 2, 2, 16, (255, 255, 255))
    assert pictures[0].any() and not np.array_equal(*pictures)
