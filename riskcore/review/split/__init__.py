"""Trips in zones and counts over more files than fit in memory, piece by piece through the same code."""
