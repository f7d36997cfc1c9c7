"""Processed scans joined with the tables: the people of a group analysis."""
