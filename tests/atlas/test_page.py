import pytest

VIEWS = ["attributes", "attribute/0", "map", "map/0", "classes", "class/0", "class/3", "results", "class/999", "x"]


def go(page, view):
    page.evaluate("view => { history.replaceState(null, '', '#' + view); show(); }", view)


def landmark(page):
    """The first picture on the map: its place on the screen, its attribute and its photo's class."""
    page.evaluate("""() => {
        const draw = PatchMap.prototype.draw;
        PatchMap.prototype.draw = function () { draw.call(this); window.drawn = this; };
        show();
    }""")
    page.wait_for_function("() => window.drawn?.pictured.length")
    x, y, attribute, label = page.evaluate(
        "() => { const p = drawn.pictured[0]; return [...p.at, p.attribute, photos[p.photo].label]; }"
    )
    box = page.locator("canvas").bounding_box()
    return (box["x"] + x, box["y"] + y), attribute, label


def test_cards_come_in_order_and_open_their_attribute(visit, demo_run):
    page, table = visit(demo_run), demo_run.attribute_table
    assert page.locator(".card.attribute h3").all_text_contents() == table["name"].tolist()
    page.wait_for_selector(".card .tile .outline")
    page.locator(".card.attribute").first.click()
    page.wait_for_selector(".bar")
    assert page.text_content("h1").strip() == table["name"].iloc[0]
    assert page.locator(".bar span").first.text_content() == demo_run.profiles[table.index[0]].idxmax()


def test_search_finds_classes_and_leads_to_their_mix(visit, demo_run):
    page, name = visit(demo_run), demo_run.relations.index[0]
    page.fill("#search", name.replace("_", " ").upper())
    assert page.locator(".card.class h3").all_text_contents() == [name]
    page.click(".card.class")
    page.wait_for_selector(".mix")
    weights = demo_run.relations.loc[name]
    assert weights[page.locator(".mix h3").first.text_content()] == pytest.approx(weights.max())
    assert float(page.locator(".mix small").first.text_content().split()[1]) == pytest.approx(weights.max(), abs=0.006)
    page.fill("#search", "a7")
    assert page.locator(".card.attribute h3").all_text_contents() == ["a7"]
    page.fill("#search", "no such (thing")
    assert page.locator(".card").count() == 0


def test_the_map_answers_hover_zoom_colour_and_click(visit, demo_run):
    page = visit(demo_run, "map")
    place, attribute, label = landmark(page)
    page.mouse.move(*place)
    assert page.text_content(".tip h3") == f"a{attribute}"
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
    page.wait_for_url(f"**#attribute/{attribute}")


def test_a_finger_looks_first_and_opens_second(visit, demo_run):
    page = visit(demo_run, "map", has_touch=True, viewport={"width": 390, "height": 844})
    place, attribute, _ = landmark(page)
    page.touchscreen.tap(*place)
    assert page.text_content(".tip h3") == f"a{attribute}"
    page.touchscreen.tap(*place)
    page.wait_for_url(f"**#attribute/{attribute}")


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


def test_a_run_without_classes_has_cards_and_a_map(visit, flat_run):
    page = visit(flat_run)
    assert page.locator("nav a").all_text_contents() == ["Attributes", "Map"]
    assert page.locator(".card.attribute").count() == 8
    for view in VIEWS:
        go(page, view)
        assert page.text_content("h1")
