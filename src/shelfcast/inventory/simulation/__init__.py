"""Replays of past demand against ordering policies."""
