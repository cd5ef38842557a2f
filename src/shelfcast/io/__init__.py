"""Files, frames and SQL tables, read into a panel and into stock, with a record of every inference."""
