"""The manual's tables are current, its links lead somewhere, and its site can be searched."""

import functools
import http.server
import re
import shutil
import threading

import pytest

import build_site
import update_manual
from build_site import ROOT
from limbwork.errors import MissingExtraError

DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", *DOCS]
FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", sorted({*update_manual.PAGES} - {update_manual.NEEDS_ROS}))
def test_a_generated_page_is_what_the_declarations_say(page):
    try:
        stale = update_manual.staleness(page)
    except MissingExtraError as error:
        pytest.skip(str(error))
    assert not stale, stale


def test_a_stale_page_is_told_with_its_remedy(tmp_path, monkeypatch):
    page = shutil.copy(ROOT / "docs" / "keys.md", tmp_path / "keys.md")
    page.write_text(page.read_text("utf-8").replace("| `rod_length` |", "| `rod` |"), "utf-8")
    monkeypatch.setattr(update_manual, "DOCS", tmp_path)
    stale = update_manual.staleness("keys.md")
    assert "run `make reference`" in stale and "+| `rod_length` | required" in stale


def text_of(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each target in the repository, with its anchor."""
    text = re.sub("`[^`]*`", "", text_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_in_plain_markdown():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_and_the_sites_menu_lead_to_every_page():
    assert {*DOCS} - {target for target, _ in links(PAGES[0])} == set()
    menu = re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(menu) == sorted(["index.md", *(str(x.relative_to(ROOT / "docs")) for x in DOCS)])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("zensical")
    folder = tmp_path_factory.mktemp("manual") / "site"
    build_site.build(folder)
    return folder


@pytest.fixture
def address(site):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_no_page_of_the_site_names_the_network_or_shows_a_table_or_list_as_text(site):
    for page in site.rglob("*.html"):
        html = re.sub("<pre.*?</pre>", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        assert not re.findall(r'(?:src=|<link [^>]*href=)"(?:https?:)?//[^"]*', html), page.name
        assert not re.findall(r"(?m)^(?:<p>)?(?:\| |- |1\. ).*", html), page.name
    assert "--up-axis auto|x|y|z" in (site / "settings.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("width", [1400, 400])
def test_a_search_finds_a_key_and_its_example_file(address, open_page, width):
    with open_page(address, width, 800) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.reload()
        assert page.locator("h1").inner_text().startswith("Limbwork")
        page.locator(".md-search__button:visible, label[for=__search]:visible").first.click()
        page.get_by_placeholder("Search").fill("max_tilt_deg")
        page.locator("a[href*='keys.html?h='][href$='#ankle-geometry']").click()
        page.get_by_role("cell", name="max_tilt_deg").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_role("link", name="reference.yaml").click()
        page.wait_for_url("**/reference.yaml.html")
        assert "shaft_axis:" in page.locator("article pre").inner_text()
        assert asked and [url for url in asked if not url.startswith(address)] == []


@pytest.mark.slow
@pytest.mark.parametrize("link", ["absent.md", "index.md#absent"])
def test_a_broken_link_or_anchor_fails_the_build(link, tmp_path):
    pytest.importorskip("zensical")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "index.md").write_text(f"# Home\n\nSee [this]({link}).\n")
    faults = build_site.render(tmp_path)
    assert "does not exist" in faults and link in faults and "Traceback" not in faults
