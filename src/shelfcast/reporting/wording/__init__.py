"""What planners read, written once for the report, the workbook and the workbench."""
