"""leaderboard.html in headless Chromium."""

import shlex
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from boards import store
from runs import TOYS, to_do

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium")


@pytest.fixture
def visit():
    """Opens a suite's page. It may raise no error, and ask for nothing else."""
    mishaps = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("request", lambda it: it.url.startswith(("file:", "data:")) or mishaps.append(it))

        def visit(suite):
            page.goto(Path("results", suite, "leaderboard.html").resolve().as_uri())
            return page

        yield visit
    assert not mishaps


def losses(page):
    return page.locator("td.key:visible").all_inner_texts()


def test_it_sorts_filters_keeps_names_as_text_and_fits_a_phone(bench, visit):
    hostile = """"><script>throw 1</script><img src=x>"""
    store({"erm": [0.09, 0.1], hostile: [0.5, 0.6], "failed": [None, 0.1], "mid": [0.2, 0.21]})
    bench("report")
    page = visit("s")
    assert losses(page) == [hostile, "mid", "erm", "failed"]
    assert page.locator("svg.bar").count() == 3
    for _ in range(2):
        page.get_by_role("button", name="acc").click()
    assert losses(page) == ["erm", "mid", hostile, "failed"]
    page.get_by_label("Filter").fill("MID")
    assert losses(page) == ["mid"]
    assert page.locator("polyline:not([hidden])").count() == 1

    page.get_by_label("Filter").fill("")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_run_draws_the_cheap_pictures_and_a_report_the_rest(bench, visit):
    shutil.copy(TOYS, ".")
    grid = "-d 'patterns(groups=4)' -l erm -l 'cpcc(weight=2)' -p standard --seeds 2 --set lr=0.01"
    bench(f"run --plugin toys.py {grid}")
    page = visit("adhoc")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 7)") == [True] * 3
    assert page.get_by_label("t-SNE").count() == 0

    bench("report --format html")
    page = visit("adhoc")
    assert page.get_by_label("t-SNE").first.locator("path").count() == 4
    for command in page.locator("pre.command").all_text_contents():
        result = bench(f"{shlex.join(shlex.split(command)[1:])} --dry-run")
        assert (to_do(result), "2 stored" in result.stdout) == ((0, 0), True)
