"""Proximity graphs: simulate, clean, embed and score."""
