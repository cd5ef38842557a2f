"""Presentation: the report, the workbook, charts and notebook displays."""
