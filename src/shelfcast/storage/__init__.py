"""What is kept on disk or in a database: output folders, saved models and runs."""
