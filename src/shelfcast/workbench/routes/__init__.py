"""The JSON API, with a module for each screen. docs/workbench.md describes it."""
