"""Counts: a form that every kind of data with places can be published in."""
