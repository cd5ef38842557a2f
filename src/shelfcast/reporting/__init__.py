"""Presentation: the report, the workbook, charts and notebook displays.

The report and the workbench share these parts, and none of them needs a `Run`:

static/      The stylesheet of design tokens and components (shelfcast.css), the script that formats
             numbers and draws charts (view.js), and the one that shows an order line (order_line.js).
             `assets` says where they and Plotly are.
figures      Charts as Plotly's JSON, from plain arrays.
timelines    Those arrays from a `Forecast` and an `OrderPlan`. `item_chart` goes all the way for one item.
wording      Order lines in words (`order_line`), terms of art in words (`glossary`), and numbers and dates
             as planners read them (`formatting`).
"""
