"""Trips in zones and counts over more rows than fit in memory.

The files are read once, and dealt out to pieces on disk. What comes back is an ordinary `Source` that has `pieces`,
and it takes the same road as any other.
"""
