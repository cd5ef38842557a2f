"""A fashion season, simulated: allocation and markdowns beside their rivals."""
