"""The report in a real browser. Every test also fails on a console error or a request for anything else."""

import os
import shutil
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
SKUS = [MARKUP, "红色外套", *(f"TEE-{n}" for n in range(298))]
WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(44)]
NUMERALS = str.maketrans("−", "-", ", ")
ROWS = "section:not([hidden]) tbody tr"


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    promo = random.random((len(SKUS), 40)) < 0.15
    in_stock = np.ones(promo.shape)
    in_stock[:, 30] = 0
    sold = random.poisson(np.arange(300, 0, -1)[:, None] * (1 + promo)) * in_stock
    columns = {"sales": sold, "promo": 1 * promo, "in_stock": in_stock, "price": np.full(sold.shape, 9.5)}
    sales = pl.DataFrame({"sku": np.repeat(SKUS, 40), "date": WEEKS[:40] * len(SKUS)})
    return {
        "sales": sales.with_columns(**{name: values.ravel() for name, values in columns.items()}),
        "plan": pl.DataFrame({"date": [WEEKS[41]], "promo": [1]}),
        "items": pl.DataFrame({"sku": SKUS, "category": [MARKUP, "Tops & tees"] * 150}),
        "overrides": pl.DataFrame({"sku": [MARKUP], "percent": [50], "reason": [f"why {MARKUP}"]}),
        "model": "linear",
        "horizon": 4,
    }


@pytest.fixture(scope="module")
def run(shop, tmp_path_factory):
    stock = pl.DataFrame(
        {"sku": SKUS, "on_hand": [0, 90_000] * 150, "supplier": [MARKUP, "Mill", "A&B"] * 100}
    )
    scenario = {"<i>later</i>": pl.DataFrame({"date": [WEEKS[42]], "promo": [1]})}
    out = tmp_path_factory.mktemp("report")
    result = shelfcast.order(**shop, stock=stock.with_columns(lead_time=1), scenario=scenario, out=out)
    return result, out / "report.html"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    expect.set_options(timeout=30_000)

    def go(path, address=""):
        page.goto(f"{path.as_uri()}#{address}")
        return page

    yield go
    assert page.locator("img, main i:not(.dot)").count() == 0
    page.close()
    assert faults == []


def traces(page, chart=0):
    found = page.locator("section:not([hidden]) .js-plotly-plot").nth(chart)
    return found.evaluate("chart => Object.fromEntries(chart.data.map(trace => [trace.meta, trace.y]))")


def test_search_sort_open_a_series_and_come_back(run, visit):
    result, path = run
    page = visit(path)
    page.click("nav >> text=Items")
    expect(page.locator(ROWS)).to_have_count(50)
    expect(page.locator(ROWS).first).to_contain_text(MARKUP)
    page.get_by_role("searchbox").fill("tee-29 tops")
    expect(page.locator(ROWS)).to_have_count(5)
    page.get_by_role("button", name="Item").click()
    expect(page.locator(f"{ROWS} a")).to_have_text(["TEE-29", "TEE-291", "TEE-293", "TEE-295", "TEE-297"])
    page.get_by_role("button", name="Item").click()
    page.locator(f"{ROWS} a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("TEE-297")

    drawn, row = traces(page), result.panel.ids.index("TEE-297")
    assert drawn["sales"] == result.panel.sales[row].tolist()
    assert drawn["mean"] == pytest.approx(result.forecast.mean[row], abs=0.006)
    assert drawn["high"] == result.to_frame("forecast").filter(sku="TEE-297")["p90"].to_list()
    assert (drawn["out_of_stock"], drawn["promoted"][-4:]) == ([1] + [None] * 9, [None, 1, None, None])
    assert {"fitted", "scenario 0"} <= set(drawn)
    stock = result.orders.projection.filter(sku="TEE-297")["stock"][:4]
    assert traces(page, 1)["stock"][1:] == pytest.approx(stock.to_list(), abs=0.006)
    line = result.to_frame("orders").filter(sku="TEE-297")
    for total, terms in {"need": "li:has(~ .need)", "order": ":is(.need, .need ~ li:has(~ .sum))"}.items():
        shown = page.locator(f".facts {terms} b").all_inner_texts()
        assert sum(float(text.translate(NUMERALS)) for text in shown) == pytest.approx(line[total].item())

    page.click("text=← Back")
    expect(page.get_by_role("searchbox")).to_have_value("tee-29 tops")
    expect(page.locator(f"{ROWS} a").first).to_have_text("TEE-297")


def test_the_first_page_leads_to_filtered_lists(run, visit):
    page = visit(run[1])
    page.locator("summary", has_text="A&B").click()
    page.locator("details[open] >> text=All 50 lines").click()
    expect(page.get_by_role("status")).to_have_text("100 of 300")
    page.click("nav >> text=To do")
    page.locator(".figure", has_text="Overstocked").click()
    expect(page.get_by_role("status")).to_contain_text(" of 30")
    expect(page.locator(ROWS).first).to_contain_text("Overstocked")
    page.click("nav >> text=To do")
    page.get_by_role("link", name="Tops & tees").click()
    expect(page.get_by_role("status")).to_have_text("150 of 300")
    expect(page.locator(ROWS).first).to_contain_text("红色外套")


def test_every_page_fits_a_phone_and_markup_stays_text(run, visit):
    page = visit(run[1])
    page.set_viewport_size({"width": 375, "height": 700})
    for link in page.locator("nav a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        expect(page.locator("section:not([hidden]) [data-figure]:not(:has(.js-plotly-plot))")).to_have_count(
            0
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, link.inner_text()
    page.click("nav >> text=To do")
    page.locator(".red a.item").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".chips")).to_contain_text(f"why {MARKUP}")
    expect(page.locator("[data-page=item] .legend button", has_text="<i>later</i>")).to_have_count(1)


def test_an_explanation_shows_parts_that_add_up(shop, visit, tmp_path):
    shelfcast.explain(**shop, ridges=False, out=tmp_path)
    page = visit(tmp_path / "explanation.html")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    page.click("nav >> text=Items")
    page.locator(f"{ROWS} a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    parts = traces(page, 1)
    mean = parts.pop("mean")
    assert {"baseline", "promotion", "override"} <= set(parts)
    assert np.sum(list(parts.values()), axis=0) == pytest.approx(mean, abs=0.03)


def test_past_its_size_limit_the_report_keeps_the_lists_and_says_what_it_left_out(
    run, visit, tmp_path, monkeypatch
):
    monkeypatch.setattr(html, "PACKED_BYTES", 1)
    run[0].documents()["report.html"](tmp_path / "report.html")
    expect(visit(tmp_path / "report.html", "item/5").locator("[data-page=item]")).to_contain_text("no room")
