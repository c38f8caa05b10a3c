"""Counts to coordinates."""
