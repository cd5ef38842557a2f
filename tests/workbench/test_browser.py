"""Each screen's work in a browser. The tests share a server, and each has lines of its own to change."""

import re
import shutil
from datetime import date

import pytest
from playwright.sync_api import expect

from benchmarks.report import chromium
from shelfcast import Workspace
from shelfcast.workbench import accounts
from shelfcast.workspace.line_edits import LineEdit
from shelfcast.workspace.users import User
from tests.workbench.browsers import PATIENCE, Chromium, firefox, installed
from tests.workbench.shops import MARKUP, MINIMUM

SCREENS = "today buy orders items forecast promotions results data budget transfers markdowns order?number=1"
TABS = "stock suppliers changes decisions history"
PASTE = """text => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""


@pytest.fixture(scope="module")
def browser():
    installed("chromium")
    expect.set_options(timeout=1000 * PATIENCE)
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def served(_planned, tmp_path_factory, listen):
    shop = Workspace(shutil.copytree(_planned, tmp_path_factory.mktemp("served") / "shop"), author="bob")
    with listen(shop) as link:
        yield shop, link


@pytest.fixture(scope="module")
def _tab(browser, served):
    (page := browser.new_page(viewport={"width": 1400, "height": 800})).goto(served[1], timeout=0)
    return page


@pytest.fixture
def page(_tab, watched):
    with watched(_tab):
        yield _tab
    _tab.keyboard.press("Escape")


def visit(page, path):
    page.evaluate(
        "path => new Promise((done) => (addEventListener('hashchange', done), location.hash = path))",
        f"#/{path}",
    )
    page.wait_for_selector("main:not([aria-busy]) h1")


def orders_shown(page):
    return page.locator(".grid-row .cell.editable")


def stored(shop, supplier):
    lines = shop.proposals.lines(shop.runs.latest().id).filter(supplier=supplier)
    return {f"{store} · {sku}": units for store, sku, units in lines["store", "sku", "quantity"].rows()}


def labels(page):
    return page.locator(".grid-row a.item").all_inner_texts()


def saved(page, text):
    expect(page.locator(".toast").last).to_contain_text(text)


def test_every_screen_shows_users_text_as_text_and_fits_a_phone(page):
    paths = [
        *SCREENS.split(),
        *(f"results?tab={tab}" for tab in TABS.split()),
        "item?where=store=Milan&where=sku=S23-S",
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    for path in paths[::-1]:
        visit(page, path)
        assert page.locator("main img").count() == 0, path
        assert "cannot be shown" not in page.inner_text("main"), path
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    page.set_viewport_size({"width": 1400, "height": 800})
    expect(page.locator("main")).to_contain_text(MARKUP)


def test_today_ranks_by_money_and_leads_to_the_item_and_its_story(page):
    visit(page, "today?")
    short = page.locator(".card", has_text="Will run out")
    stakes = [float(text.replace(",", "")) for text in short.locator(".stake b").all_inner_texts()]
    assert len(stakes) == 5
    assert stakes == sorted(stakes, reverse=True)
    expect(page.locator(".card", has_text="Late orders")).to_contain_text("Was due on")
    expect(page.locator(".card", has_text="Overstocked")).to_contain_text("S20-L")
    short.locator("a.row").first.click()
    expect(page.locator(".callout")).to_contain_text(re.compile("Runs out about .*has been missed", re.S))
    expect(page.locator(".plot .trace").first).to_be_attached()


def test_lines_are_typed_filled_down_and_undone_by_keyboard_alone(page, served):
    visit(page, "buy?supplier=buy:Keys&sort=label")
    names, before = labels(page), stored(served[0], "Keys")
    page.keyboard.type("120\n+50%\n7\n")
    saved(page, "not whole packs of 6")
    assert [stored(served[0], "Keys")[name] for name in (names[0], names[2])] == [120, 7]
    assert stored(served[0], "Keys")[names[1]] == pytest.approx(1.5 * before[names[1]], abs=3)
    for key in ("Control+ArrowUp", "Shift+ArrowDown", "Shift+ArrowDown", "Control+d"):
        page.keyboard.press(key)
    saved(page, "Changed 2 lines")
    assert [stored(served[0], "Keys")[name] for name in names[:3]] == [120] * 3
    for _ in range(4):
        page.keyboard.press("Control+z")
    saved(page, f"Undone: {names[0]}")
    assert stored(served[0], "Keys") == before
    page.keyboard.press("Control+y")
    expect(orders_shown(page).first).to_contain_text("120")


def test_a_column_is_pasted_by_place_and_rows_with_codes_by_code(page, served):
    visit(page, "buy?supplier=buy:Paste&sort=label")
    page.evaluate(PASTE, "1,200\r\n18\r\n")
    saved(page, "Changed 2 lines")
    assert [stored(served[0], "Paste")[name] for name in labels(page)[:2]] == [1200, 18]
    page.evaluate(PASTE, 'Store\tSKU\tName\tQty\nTurin\tS05-L\t"A ""big""\nshirt"\t66\n')
    saved(page, "Turin · S05-L: order 66")
    page.evaluate(PASTE, "12\nmany\n")
    saved(page, "is not a number")
    assert stored(served[0], "Paste")[labels(page)[0]] == 1200


def test_a_bulk_change_is_filled_back_to_the_minimum(page):
    visit(page, "buy?supplier=buy:Minimum&view=stocked")
    page.get_by_role("button", name="Change…").click()
    page.get_by_label("New order").fill("6")
    page.keyboard.press("Enter")
    expect(page.locator(".limit")).to_contain_text(f"{MINIMUM - 18 * 60:,} short")
    page.get_by_role("button", name="Fill to the minimum").click()
    expect(page.locator(".limit")).to_contain_text("met")


def test_the_later_of_two_on_one_line_is_told_and_may_insist(page, served):
    visit(page, "buy?supplier=buy:Rivals&search=milan+s09-s")
    page.allowed.append("409")
    page.keyboard.type("12")
    shop, run = served[0], served[0].runs.latest().id
    shop.proposals.edit(
        [LineEdit(shop.proposals.lines(run).filter(store="Milan", sku="S09-S")["line"][0], 300)], run
    )
    page.keyboard.press("Enter")
    saved(page, "changed by bob")
    expect(orders_shown(page)).to_contain_text("300")
    page.get_by_role("button", name="Use mine").click()
    saved(page, "order 12")
    assert stored(shop, "Rivals")["Milan · S09-S"] == 12


def test_a_long_list_is_drawn_in_part_and_back_returns_to_the_same_row_and_filter(page):
    visit(page, "items?sort=label")
    assert page.locator(".grid-row").count() < 40
    page.locator(".grid").focus()
    page.keyboard.press("Control+ArrowDown")
    expect(page.locator(".grid-row.current")).to_contain_text("Turin · S23-S")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Turin · S23-S")
    page.go_back()
    expect(page.locator(".grid-row.current")).to_contain_text("Turin · S23-S")
    expect(page.locator(".grid-row.current")).to_be_in_viewport()
    page.get_by_role("searchbox").fill("s07 m")
    expect(page.locator(".panel > footer")).to_contain_text("2 items")
    page.get_by_label("Saved filters").click()
    page.get_by_role("button", name="Save this filter…").click()
    page.get_by_label("Name").fill("Mediums")
    page.keyboard.press("Enter")
    saved(page, "Mediums")
    visit(page, "items")
    page.get_by_label("Saved filters").click()
    page.get_by_role("link", name="Mediums").click()
    expect(page.locator(".panel > footer")).to_contain_text("2 items")


def test_an_item_is_found_by_keyboard_and_its_order_follows_a_change(page, served):
    visit(page, "today?again")
    page.keyboard.type("/turin s18 s\n")
    expect(page.locator("h1")).to_have_text("Turin · S18-S")
    before = page.inner_text(".outcome strong")
    page.get_by_label("Forecast").fill("+100")
    expect(page.locator(".outcome s")).to_have_text(before)
    tried = float(page.inner_text(".outcome strong"))
    assert tried > stored(served[0], "Trial")["Turin · S18-S"] == float(before)
    page.get_by_label("Reason").fill("a window display")
    page.keyboard.press("Enter")
    expect(page.locator(".card", has_text="Decisions")).to_contain_text("a window display")
    assert stored(served[0], "Trial")["Turin · S18-S"] == tried


def test_a_forecast_typed_for_a_group_spreads_and_is_undone_from_results(page):
    visit(page, "forecast?where=category=红色&by=style")
    page.get_by_label("Reason for your changes").fill("a fair")
    page.locator(".grid-row").first.locator(".cell").last.dblclick()
    page.keyboard.type("6000\n")
    saved(page, "The forecast rose")
    cells = [
        row.locator(".cell").last.locator("span").inner_text() for row in page.locator(".grid-row").all()
    ]
    total, *styles = (float(text.replace(",", "")) for text in cells)
    assert total == 6000 == pytest.approx(sum(styles), abs=3)
    visit(page, "results?tab=decisions")
    (row := page.locator(".grid-row", has_text="a fair")).get_by_role("button", name="Undo").click()
    expect(row).to_contain_text("Undone")


def test_a_promotion_shows_its_effect_and_then_enters_the_plan(page, served):
    visit(page, "promotions?new")
    page.locator(".lane", has_text="Tees").locator("button.slot").nth(4).click()
    page.get_by_label("Extra lift").fill("100")
    page.get_by_role("button", name="See what it does").click()
    forecast = served[0].runs.latest().forecast
    week = forecast.mean[(tees := (forecast.attributes["category"] == "Tees").to_numpy()), 4].sum()
    expect(page.locator(".effects strong").nth(0)).to_have_text(f"+{week:,.0f}")
    expect(page.locator(".effects strong").nth(2)).to_have_text(f"+{10 * week:,.0f}")
    page.get_by_role("button", name="Save and update the plan").click()
    saved(page, "The new plan is ready")
    expect(page.locator(".side .status")).to_contain_text("Sales up to")
    assert served[0].runs.latest().forecast.mean[tees, 4].sum() == pytest.approx(2 * week)


def test_results_say_in_words_what_overrides_cost_and_how_suppliers_deliver(page):
    visit(page, "results?tab=accuracy")
    expect(page.locator("tr", has_text="a hunch")).to_contain_text("Cost")
    page.get_by_role("link", name="Suppliers").click()
    expect(page.locator("tr", has_text=MARKUP)).to_contain_text("Takes 3 days longer than stated")


def test_an_approver_signs_in_and_approves_on_a_phone(browser, listen, watched, shop):
    shop.users.save(User("eve", "approver", accounts.hashed("a long password")))
    phone = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    with listen(shop, token=None) as link, watched(phone) as page:
        page.goto(link)
        page.get_by_label("Name").fill("eve")
        page.get_by_label("Password").fill("a long password")
        page.get_by_role("button", name="Sign in").tap()
        page.locator(".side nav").get_by_role("link", name="Buy").tap()
        page.locator(".suppliers button", has_text="Phone").tap()
        expect(page.get_by_role("columnheader", name="Value")).to_be_in_viewport(ratio=0.99)
        page.get_by_role("button", name="Approve order").tap()
        page.get_by_role("dialog").get_by_role("button", name="Approve").tap()
        saved(page, "Approved 2 purchase orders")
        page.close()
    made = shop.orders.table().filter(supplier="Phone")
    assert made.select("author", "status").unique().rows() == [("eve", "approved")]


@pytest.fixture(params=["chromium", "firefox-esr"])
def either(request, watched, tmp_path):
    if request.param == "chromium":
        with request.getfixturevalue("browser").new_page() as page, watched(page):
            yield Chromium(page)
    else:
        with firefox(installed(request.param), tmp_path / "profile") as started:
            yield started


def test_from_dropped_files_to_a_received_order(either, listen, tmp_path):
    """The dates can be read in two ways, and the stock has no lead times."""
    days, rates = [date(2025, 1, day) for day in range(1, 13)], {"A": 4, "B": 9}
    sales = "".join(f"{sku};{day:%d/%m/%Y};{units}\n" for sku, units in rates.items() for day in days)
    (tmp_path / "Sales export.csv").write_text(f"SKU;Date;Qty\n{sales}")
    (tmp_path / "inventory.csv").write_text("SKU,On hand,Supplier,Cost\nA,20,Mill,2.5\nB,0,Mill,4\n")
    (shop := Workspace.init(tmp_path / "empty")).settings.update({"model": "mean"})
    with listen(shop) as link:
        either.open(link)
        either.see(".drop")
        either.choose(".drop input", [tmp_path / "Sales export.csv", tmp_path / "inventory.csv"])
        either.click(".choices button", "Day")
        either.click(".callout input")
        either.type("5\n")
        either.see(".roles", "units sold")
        either.click("button", "Forecast and order")
        either.click("a.row", "Mill")
        either.see(".grid:focus .cursor", "63")
        either.type("100\n")
        either.see(".order-bar strong", "470")
        either.click("button", "Approve order")
        either.click("dialog button", "Approve")
        either.click("body:not(:has(dialog)) .side nav > a", "Orders")
        either.click(".grid a", "PO-0001")
        either.click("button", "Download")
        either.see(".menu a", "PDF")
        assert (
            either.evaluate("fetch(document.querySelector('.menu a').href).then((r) => r.text())")[:4]
            == "%PDF"
        )
        either.click("button", "Mark as sent")
        either.see("main:not([aria-busy]) h1", "Sent")
        either.click("button", "Receive")
        either.see(".grid:focus .cursor.entry", "28")
        either.type("20\n")
        either.click("button", "Book the delivery")
        either.see("h1", "Part received")
        either.open("about:blank")
    lines = shop.orders.lines()["SKU", "quantity", "received", "due_date"]
    assert lines.rows() == [("A", 28, 20, date(2025, 1, 18)), ("B", 100, 100, date(2025, 1, 18))]
