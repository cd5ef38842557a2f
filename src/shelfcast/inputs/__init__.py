"""Files and frames, read into a panel and into stock, with a record of every inference.

Any file:   sources -> layout -> table, whose cells become numbers and dates; keys matches them to series.
The sales:  sales_table (wide, roles, key_choice, repeats, lines) -> sales (clock, grid, history, rollup).
The others: items, plan and availability add to the panel; stock, incoming and suppliers stand beside it.
"""
