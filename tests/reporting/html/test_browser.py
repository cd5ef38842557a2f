"""The report in a real browser. Every test also fails on a console error or a request for anything else.

Starting Plotly is slow, so each of the two reports is opened once, and tests move about in it by address.
"""

import os
import shutil
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import shelfcast
from benchmarks.report import chromium
from shelfcast.reporting import html

pytestmark = pytest.mark.skipif(
    not shutil.which("chromium") and os.environ.get("CI") != "true", reason="needs Chromium on the PATH"
)

MARKUP = '<img src=x onerror="alert(1)"></script><b>'
STYLES = [MARKUP, "红色外套", *(f"MILL{n}" for n in range(7))]
SUPPLIERS = [MARKUP, "A&B", *"CDEFGHH"]
WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(44)]
LAUNCHES = [0, 0, 0, 0, 8, 12, 16, 20, 41]  # the week of each style; the last is still to come
NUMERALS = str.maketrans("−", "-", ", ")
PAGE = "section:not([hidden])"
ROWS = f"{PAGE} .list tbody tr"
DESKTOP, PHONE = {"width": 1280, "height": 700}, {"width": 390, "height": 700}


@pytest.fixture(scope="module")
def shop():
    styles = pl.DataFrame({"style": STYLES, "launch": LAUNCHES, "rate": range(90, 0, -10)})
    items = styles.join(pl.DataFrame({"size": ["S", "M", "L", "XL"]}), how="cross").with_columns(
        sku=pl.format("{}-{}", "style", "size"),
        category=pl.when(pl.col("rate") > 70).then(pl.lit(MARKUP)).otherwise(pl.lit("Tops & tees")),
        launch_date=pl.when(pl.col("launch") > 0).then(pl.lit(WEEKS[0]) + pl.duration(weeks="launch")),
    )
    weeks = pl.DataFrame({"date": WEEKS[:40], "week": range(40)}).with_columns(
        promo=(pl.col("week") % 7 == 3).cast(int), in_stock=(pl.col("week") != 30).cast(int), price=9.5
    )
    sales = items.join(pl.DataFrame({"store": ["north", "south"]}), how="cross").join(weeks, how="cross")
    sales = sales.filter(pl.col("week") >= pl.col("launch"))
    sold = np.random.default_rng(0).poisson(sales["rate"] * (1 + sales["promo"]) * sales["in_stock"])
    return {
        "sales": sales.select("store", "sku", "date", "promo", "in_stock", "price", sales=sold),
        "plan": pl.DataFrame({"date": [WEEKS[41]], "promo": [1]}),
        "items": items.select("sku", "style", "size", "category", "launch_date"),
        "overrides": pl.DataFrame({"style": [MARKUP], "percent": [50], "reason": [f"why {MARKUP}"]}),
        "model": "linear",
        "horizon": 4,
    }


@pytest.fixture(scope="module")
def run(shop):
    """Each item has 35 on hand and a supplier for its style, but MILL0 has far too much."""
    stock = shop["items"].join(pl.DataFrame({"store": ["north", "south"]}), how="cross")
    stock = stock.select(
        "store",
        "sku",
        on_hand=pl.when(style="MILL0").then(9000).otherwise(35),
        supplier=pl.col("style").replace(STYLES, SUPPLIERS),
        lead_time=2,
        unit_cost=4.0,
    )
    incoming = pl.DataFrame(
        {"store": ["north"], "sku": ["红色外套-M"], "date": [WEEKS[41]], "quantity": [20]}
    )
    scenario = {"<i>later</i>": pl.DataFrame({"date": [WEEKS[42]], "promo": [1]})}
    return shelfcast.order(**shop, stock=stock, incoming=incoming, scenario=scenario, tune=False)


@pytest.fixture(scope="module")
def explanation(shop):
    """With orders for a stock that both stores share."""
    found = shelfcast.explain(**shop, ridges=False)
    stock = shop["items"].select("sku", on_hand=10, lead_time=1)
    return replace(found, run=found.run.with_orders(shelfcast.Planner().plan(found.run.forecast, stock)))


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    pages, faults = {}, []
    expect.set_options(timeout=30_000)

    def page_of(result):
        if id(result) not in pages:
            write, path = (
                next(iter(result.documents().values())),
                tmp_path_factory.mktemp("report") / "r.html",
            )
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(html, "BLOCK", 16)
                write(path)
            page = pages[id(result)] = browser.new_page(has_touch=True)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.set_default_timeout(120_000)
            page.on("pageerror", faults.append)
            page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
            page.goto(f"{path.as_uri()}#data")
        return pages[id(result)]

    with chromium() as browser:
        yield page_of, pages, faults


@pytest.fixture
def visit(opened):
    page_of, pages, faults = opened

    def go(result, address, size=DESKTOP):
        page = page_of(result)
        page.set_viewport_size(size)
        page.evaluate("address => { history.pushState(null, '', `#${address}`); return route(); }", address)
        return page

    faults.clear()
    yield go
    assert not any(page.locator("img, main i:not(.dot)").count() for page in pages.values())
    assert faults == []


def item(visit, result, label, size=DESKTOP):
    place = visit(result, "data").evaluate(
        "async label => (await loadList('items')).label.indexOf(label)", label
    )
    return visit(result, f"item/{place}", size)


def traces(page, chart=0, by="meta"):
    found = page.locator(f"{PAGE} .js-plotly-plot").nth(chart)
    return found.evaluate("(chart, by) => Object.fromEntries(chart.data.map(t => [t[by], t.y]))", by)


def numbers(locator):
    return [float(text.translate(NUMERALS)) for text in locator.all_text_contents() if text not in "–"]


def test_an_item_that_runs_out_says_when_why_and_at_what_cost_and_its_numbers_are_the_runs(run, visit):
    page, keys = item(visit, run, "north · 红色外套-M"), {"store": "north", "sku": "红色外套-M"}
    line, forecast = run.to_frame("orders").filter(**keys), run.to_frame("forecast").filter(**keys)
    when = line["stockout_date"].item()
    for words in (f"Runs out about {when.day} Oct 2024", "not due until 14 Oct", "worth", "order day missed"):
        expect(page.locator(".callout.red")).to_contain_text(words)
    expect(page.locator(".card", has_text="Deliveries").locator("li").first).to_have_text(
        "14 Oct 2024 · On order20"
    )
    for total, terms in {"need": "li:has(~ .need)", "order": ":is(.need, .need ~ li:has(~ .sum))"}.items():
        assert sum(numbers(page.locator(f".facts {terms} b"))) == pytest.approx(line[total].item())

    page.locator(f"{PAGE} .segments >> text=All").click()
    drawn = traces(page)
    assert drawn["sales"] == run.forecast.filter(**keys).context.panel.sales[0].tolist()
    assert drawn["mean"] == pytest.approx(forecast["mean"].to_list(), abs=0.006)
    assert drawn["high"] == forecast["p90"].to_list()
    assert (drawn["out_of_stock"], drawn["promoted"][-4:]) == ([1] + [None] * 9, [None, 1, None, None])
    assert {"fitted", "scenario 0", "runs_out"} <= set(drawn)
    assert drawn["stock"] == pytest.approx(
        [35, *run.orders.projection.filter(**keys)["stock"][:4]], abs=0.006
    )


def test_search_picks_a_size_and_a_style_has_a_total(run, visit):
    page = visit(run, "items")
    page.locator(PAGE).get_by_role("searchbox").fill("mill3 l")
    page.locator(PAGE).get_by_role("button", name="Item").click()
    expect(page.locator(f"{ROWS} a")).to_have_text(["north · MILL3-L", "south · MILL3-L"])
    page.locator(f"{ROWS} a").first.click()
    total = run.forecast.filter(style="MILL3").mean.sum()
    expect(page.locator(f"{PAGE}[data-page=item] .total")).to_contain_text("8 lines")
    assert numbers(page.locator(f"{PAGE} .total .number"))[1] == round(total)
    page.get_by_role("link", name="Style MILL3").click()
    expect(page.locator(ROWS)).to_have_count(8)
    page.locator(PAGE).get_by_label("Size").select_option("XL")
    expect(page.locator(ROWS)).to_have_count(2)


def test_the_last_item_is_gone_while_the_next_one_loads(run, visit):
    page = item(visit, run, "north · MILL3-L")
    expect(page.locator(PAGE)).to_contain_text("MILL3-L")
    meanwhile = page.evaluate(
        """async shown => {
            history.pushState(null, '', '#item/0');
            const loading = route(), text = document.querySelector(shown).textContent;
            await loading;
            return text;
        }""",
        PAGE,
    )
    assert meanwhile == "← Back"


def test_a_page_opens_at_its_top_and_back_returns_to_the_same_rows_and_place(run, visit):
    page = visit(run, "items?sort=label")
    expect(page.locator(ROWS)).to_have_count(50)
    page.locator(PAGE).get_by_text("Show more").click()
    (last := page.locator(f"{ROWS} a").nth(71)).scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    last.click()
    expect(page.locator(f"{PAGE} .plot svg").first).to_be_visible()
    assert (place > 1000, page.evaluate("scrollY")) == (True, 0)
    page.click("text=← Back")
    expect(page.locator(ROWS)).to_have_count(72)
    page.wait_for_function("place => scrollY === place", arg=place)


def test_orders_add_up_on_screen_and_on_paper_and_every_supplier_has_a_total(run, visit):
    placed = run.to_frame("orders").filter(pl.col("order") > 0)
    values = dict(placed.group_by("supplier").agg(pl.col("order_value").sum()).rows())
    page = visit(run, "plan")
    assert (len(values), len(placed) > 50) == (7, True)
    assert sum(numbers(page.locator("#to-order > details > summary .stake b"))) == sum(values.values())
    page.locator("summary", has_text="A&B").click()
    page.locator("details[open] >> text=All 8 lines").click()
    expect(page.get_by_role("status")).to_have_text("8 of 72")

    visit(run, "orders")
    expect(page.locator(f"{PAGE} thead .total")).to_contain_text(f"{len(placed)} lines")
    assert numbers(page.locator(f"{PAGE} thead .total .number")) == list(
        placed["order", "order_value"].sum().row(0)
    )
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(f"{ROWS}:not(.total)")).to_have_count(len(placed))
    expect(page.locator(f"{ROWS}:not(.total) td:nth-child(2)").last).to_be_visible()
    assert numbers(page.locator(f"{ROWS}.total td:nth-child(4)"))[1:] == [
        *(values[name] for name in sorted(values)[1:]),
        sum(values.values()),
    ]
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator(ROWS)).to_have_count(50)


def test_the_first_page_leads_to_filtered_lists(run, visit):
    page = visit(run, "plan")
    page.locator(".figure", has_text="Overstocked").click()
    expect(page.locator(f"{ROWS} >> nth=0")).to_contain_text("Overstocked")
    page.click("nav >> text=To do")
    page.locator(PAGE).get_by_role("link", name="Tops & tees").click()
    expect(page.get_by_role("status")).to_have_text("56 of 72")


def test_a_phone_fits_every_page_shows_the_money_and_keeps_a_tapped_chart_as_it_is(run, visit):
    for name in (
        "plan",
        "orders",
        "items",
        "scenarios",
        "overrides",
        "accuracy",
        "data",
        "glossary",
        "exceptions",
    ):
        page = visit(run, name, PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
    value = page.locator(f"{PAGE} th[aria-sort]")
    assert (value.inner_text(), value.evaluate("th => th.getBoundingClientRect().right <= 390")) == (
        "Value",
        True,
    )

    item(visit, run, f"north · {MARKUP}-S", PHONE)
    expect(page.locator(".chips")).to_contain_text(f"why {MARKUP}")
    expect(page.locator(f"{PAGE} .legend button", has_text="<i>later</i>")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    plot = page.locator(f"{PAGE} .plot").first
    before = plot.evaluate("plot => [...plot._fullLayout.xaxis.range]")
    # Two quick taps would zoom. More may be needed, as a chart that is still settling drops its label.
    for taps in range(1, 100):
        plot.tap(position={"x": 150 + 10 * (taps // 3 % 2), "y": 100})
        if taps >= 2 and "Sales" in (label := plot.locator(".hoverlayer").text_content()):
            break
    assert "Sales" in label
    assert plot.evaluate("plot => plot._fullLayout.xaxis.range") == before


def test_a_new_item_has_its_launch_date_and_its_look_alikes_launch_curves(run, visit):
    page = item(visit, run, "north · MILL6-M")
    expect(page.locator(".chips")).to_contain_text("Launches 14 Oct 2024")
    curves = traces(page, 1, "name")
    assert curves.pop("This item")[:3] == pytest.approx(
        run.forecast.filter(store="north", sku="MILL6-M").mean[0, 1:], abs=0.006
    )
    assert curves
    for label, drawn in curves.items():
        store, sku = label.split(" · ")
        sales = run.forecast.filter(store=store, sku=sku).context.panel.sales[0]
        assert drawn[:3] == sales[LAUNCHES[STYLES.index(sku.split("-")[0])] :][:3].tolist()


def test_an_order_for_both_stores_is_not_shown_as_one_stores(explanation, visit):
    page, run = item(visit, explanation, "south · MILL1-M"), explanation.run
    expect(page.locator(f"{PAGE} :is(.facts, .figure:has-text('Order'))")).to_have_count(0)
    assert "stock" not in traces(page)
    page.click("text=See the shared stock")
    expect(page.get_by_role("heading", level=1)).to_have_text("MILL1-M")
    expect(page.locator(".chips")).to_contain_text("one order for 2 items")
    assert (
        numbers(page.locator(".facts .sum b"))[-1] == run.orders.table.filter(sku="MILL1-M")["order"].item()
    )
    assert traces(page)["mean"] == pytest.approx(
        run.forecast.filter(sku="MILL1-M").mean.sum(axis=0), abs=0.02
    )


def test_an_explanation_shows_parts_that_add_up_and_explains_its_terms(explanation, visit):
    page = visit(explanation, "drivers")
    expect(page.locator(f"{PAGE} .js-plotly-plot")).to_have_count(2)
    expect(page.locator(f"{PAGE} dt")).to_contain_text(["VIF"])
    parts = traces(item(visit, explanation, f"north · {MARKUP}-S"), 1)
    mean = parts.pop("mean")
    assert {"baseline", "promotion", "override"} <= set(parts)
    assert np.sum(list(parts.values()), axis=0) == pytest.approx(mean, abs=0.03)


def test_an_item_whose_block_had_no_room_says_so(explanation, visit):
    visit(explanation, "data").evaluate("document.getElementById('item-4').remove()")
    expect(visit(explanation, "item/70").locator(PAGE)).to_contain_text("no room")
