"""Tables, workbook, report and saved runs."""
