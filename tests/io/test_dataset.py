import polars as pl

from shelfcast import Dataset

WEEKS = ["2025-01-06", "2025-01-13", "2025-01-20", "2025-01-27"]


def test_a_dataset_with_a_discount_comes_back_with_the_way_that_it_was_written(tmp_path):
    sales = pl.DataFrame({"date": WEEKS, "sales": [5, 9, 6, 8], "discount": [1.0, 0.8, 1.0, 0.9]})
    Dataset.read(sales).save(tmp_path)
    (driver,) = Dataset.load(tmp_path).panel.drivers
    assert driver.written == "share paid"
    assert driver.values.astype(float).round(3).tolist() == [[0, 0.2, 0, 0.1]]


def test_a_column_that_the_plan_continues_is_logged_as_known_ahead():
    sales = pl.DataFrame({"date": WEEKS, "sales": [5, 9, 6, 8], "temperature": [3, 8, 4, 6]})

    def role(**files):
        return next(c.role for c in Dataset.read(sales, **files).log.columns if c.column == "temperature")

    assert role() == "weather, known only for the past"
    assert role(plan=pl.DataFrame({"date": ["2025-02-03"], "temperature": [7]})) == "weather, known ahead"
