import pandas as pd
import pytest

import vgse

VIEWS = [
    "attributes",
    "attribute/a0",
    "map",
    "map/a0",
    "classes",
    "class/0",
    "class/3",
    "results",
    "class/999",
    "part/1",
    "x",
]


def go(page, view):
    page.evaluate("view => { history.replaceState(null, '', '#' + view); show(); }", view)


def landmark(page):
    """The first picture on the map: its place on the screen, its attribute and its photo's class."""
    page.evaluate("""() => {
        window.drawn = null;
        const draw = PatchMap.prototype.draw;
        PatchMap.prototype.draw = function () { draw.call(this); window.drawn = this; };
        show();
    }""")
    page.wait_for_function("() => window.drawn?.pictured.length")
    x, y, attribute, label = page.evaluate(
        "() => { const p = drawn.pictured[0]; return [...p.at, p.attributes[0], photos[p.photo].label]; }"
    )
    box = page.locator("canvas").bounding_box()
    return (box["x"] + x, box["y"] + y), attribute, label


def focused(page):
    return page.evaluate("() => document.activeElement.getAttribute('href') ?? document.activeElement.id")


def test_cards_come_in_order_and_open_their_attribute(visit, either_run):
    page, table = visit(either_run), either_run.attribute_table
    assert page.locator(".card.attribute h3").all_text_contents() == table["name"].tolist()
    page.locator(".card.attribute").first.click()
    page.wait_for_selector(".gallery .outline")
    assert page.url.endswith(f"#attribute/{table.index[0]}")
    assert page.text_content("h1").startswith(table["name"].iloc[0])
    measured = either_run.profiles[either_run.seen][table.index[0]]
    assert page.locator(".bar span").first.text_content() == measured.idxmax()
    page.locator(".enlarge").first.click()
    assert page.locator("dialog svg").bounding_box()["width"] > 500
    page.keyboard.press("Escape")
    page.locator(".bar").last.click()
    page.wait_for_selector(f".card[href='#attribute/{table.index[0]}']")


def test_the_atlas_opens_with_coloured_parts_that_lead_to_their_sections(visit, demo_run):
    page, parts = visit(demo_run), demo_run.attribute_table["part"].unique().tolist()
    assert page.locator(".legend a").all_text_contents() == page.locator(".part h2").all_text_contents() == parts
    assert page.locator(".plate .filled").count() >= page.locator(".plate .label").count() > 3
    page.locator(".legend a").nth(2).click()
    page.wait_for_function("() => Math.abs(document.getElementById('part-3').getBoundingClientRect().top) < 100")


def test_search_finds_classes_and_leads_to_their_mix(visit, demo_run):
    page, name = visit(demo_run, "classes"), demo_run.relations.index[0]
    page.fill("#search", name.upper())
    assert page.locator(".card.class h3").all_text_contents() == [name]
    page.click(".card.class")
    page.wait_for_selector(".mix")
    weights = demo_run.relations.loc[name]
    assert weights[page.locator(".mix h3").first.text_content()] == pytest.approx(weights.max())
    assert float(page.locator(".mix small").first.text_content().split()[1]) == pytest.approx(weights.max(), abs=0.006)
    assert all(note.startswith("predicted") for note in page.locator(".holders").all_text_contents())
    page.fill("#search", "no such (thing")
    assert page.locator(".card").count() == 0


def test_a_search_outlives_tabs_back_and_reload(visit, demo_run):
    page, name = visit(demo_run), demo_run.attribute_table["name"]["a1"]
    page.fill("#search", "a1")
    assert page.locator(".card.attribute h3").all_text_contents() == [name]
    page.click("header nav a[data-view=map]")
    page.wait_for_selector("canvas")
    lit = page.evaluate("() => points.filter((point) => point.attributes.includes(1)).length")
    assert page.text_content(".heading p").startswith(f"{lit} patch")
    page.go_back()
    page.reload()
    assert page.input_value("#search") == "a1"
    assert page.locator(".card.attribute h3").all_text_contents() == [name]


def test_back_and_menus_keep_the_readers_place_on_a_phone(visit, demo_run):
    page = visit(demo_run, viewport={"width": 390, "height": 844})
    card = page.locator(".card.attribute").nth(30)
    card.scroll_into_view_if_needed()
    link, top = card.get_attribute("href"), card.bounding_box()["y"]
    card.click()
    page.wait_for_selector(".figures")
    page.go_back()
    page.wait_for_selector(".legend")
    assert (focused(page), card.bounding_box()["y"]) == (link, pytest.approx(top, abs=2))
    page.focus("#order")
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    assert (focused(page), page.input_value("#order")) == ("order", "stability")


def test_a_wrong_address_says_so(visit, awkward_run):
    page = visit(awkward_run)
    for view in ("attribute/a99", "attribute/wing", "map/a99", "class/99", "part/1", "x"):
        go(page, view)
        assert page.text_content("h1").startswith("This atlas has no")


def test_matched_phrases_and_controls_are_shown(visit, demo_run):
    page, table = visit(demo_run), demo_run.attribute_table
    page.evaluate("""() => {
        classes[1].matched = [["red cap", [0, 2], []], ["shy", [], []]];
        atlas.results.metrics.controls = { random_directions: { seen_top1: 12.5, zsl_top1: null } };
    }""")
    go(page, "class/1")
    assert page.locator(".matched dt").all_text_contents() == ["“red cap”", "“shy”"]
    assert page.locator(".matched .chip").all_text_contents() == table["name"][["a0", "a2"]].tolist()
    go(page, "results")
    assert "12.5" in page.text_content("tr:has-text('random directions')")


def test_the_map_works_by_keyboard_and_keeps_its_zoom(visit, awkward_run):
    page = visit(awkward_run, "map")
    landmark(page)
    page.focus("canvas")
    page.keyboard.press("n")
    link = page.get_attribute(".tip", "href")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{link}")
    page.go_back()
    page.focus("canvas")
    for key in ("+", "+", "ArrowRight"):
        page.keyboard.press(key)
    page.wait_for_function("() => location.hash.includes('zoom=2.56')")
    page.reload()
    landmark(page)
    assert page.evaluate("() => drawn.zoom") == 2.56


def test_the_map_answers_hover_zoom_colour_and_click(visit, demo_run):
    page = visit(demo_run, "map")
    place, attribute, label = landmark(page)
    page.mouse.move(*place)
    assert page.text_content(".tip h3") == demo_run.attribute_table["name"][f"a{attribute}"]
    assert page.text_content(".tip small") == demo_run.seen.index[label]
    assert page.locator(".tip image").is_visible()

    def picture():
        return page.evaluate("() => { drawn.draw(); return drawn.canvas.toDataURL(); }")

    page.select_option("#marks", "names")
    by_attribute = picture()
    page.select_option("#colour", "class")
    assert picture() != by_attribute
    page.select_option("#colour", "attribute")
    page.mouse.wheel(0, -500)
    page.wait_for_function("() => drawn.zoom > 2")
    picture()
    page.mouse.click(*place)  # Zooming keeps what is under the pointer in place.
    page.wait_for_url(f"**#attribute/a{attribute}")


def test_a_finger_looks_first_and_opens_second(visit, awkward_run):
    page = visit(awkward_run, "map", has_touch=True, viewport={"width": 390, "height": 844})
    place, attribute, _ = landmark(page)
    page.touchscreen.tap(*place)
    assert page.text_content(".tip h3") == f"a{attribute}"
    page.touchscreen.tap(*place)
    page.wait_for_url(f"**#attribute/a{attribute}")
    page.go_back()
    page.touchscreen.tap(*landmark(page)[0])
    page.tap(".tip")
    page.wait_for_url(f"**#attribute/a{attribute}")


def test_results_show_the_metrics_and_departures(visit, demo_run):
    page, metrics = visit(demo_run, "results"), demo_run.metrics
    shown = [float(text) for text in page.locator(".figure b").all_text_contents()]
    assert shown == pytest.approx(
        [metrics[key] for key in ("zsl_top1", "unseen", "seen", "harmonic", "ausuc")], abs=0.06
    )
    assert page.locator(".curve .line").is_visible()
    assert page.locator(".bar").count() == len(demo_run.seen)
    page.evaluate("() => { atlas.results.metrics.departures = ['transductive']; show(); }")
    assert "Not strict zero-shot: transductive" in page.text_content(".notice")


def test_users_text_stays_text_and_fits_a_phone(visit, awkward_run, awkward):
    names, description = awkward
    page = visit(awkward_run, "classes", viewport={"width": 360, "height": 740})
    assert sorted(page.locator(".card.class h3").all_text_contents()) == sorted(names)
    for view in VIEWS:
        go(page, view)
        assert page.locator("main img, main script, header b b").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    go(page, "class/0")
    assert description.split("\u2028")[0] in page.text_content(".description")
    assert page.title() == "<b>data: attribute atlas"


@pytest.mark.parametrize("kind", ["flat_run", "flat_parts_run"])
def test_a_run_without_classes_has_cards_and_a_map(visit, kind, request):
    page = visit(run := request.getfixturevalue(kind))
    assert page.locator("header nav a").all_text_contents() == ["Attributes", "Map"]
    assert page.locator(".card.attribute").count() == len(run.attribute_table)
    for view in VIEWS:
        go(page, view)
        assert page.text_content("h1")


def test_a_run_with_parts_and_no_test_images_fits_a_phone(visit, drawings, tiny_vit, tmp_path):
    files = [file for folder in sorted(drawings.iterdir())[::9] for file in sorted(folder.iterdir())[:2]]
    table = pd.DataFrame({"path": files, "class": [file.parent.name for file in files], "split": "train"})
    table.to_csv(tmp_path / "list.csv", index=False)
    settings = {"cluster.attributes": 12, "cluster.parts": 3, "cluster.steps": 5, "cluster.folds": 1}
    settings |= tiny_vit | {"train.model": "prototype", "report.names": False}
    knowledge = drawings.parent / "attributes.csv"
    run = vgse.run(tmp_path / "list.csv", tmp_path / "run", knowledge=knowledge, set=settings, progress=False)
    page = visit(run, viewport={"width": 360, "height": 740})
    for view in VIEWS:
        go(page, view)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    go(page, "class/0")
    assert "It has no test images" in page.text_content(".heading")
