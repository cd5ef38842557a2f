"""Text as dates, numbers and labels."""
