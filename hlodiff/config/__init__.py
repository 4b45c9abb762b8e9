"""Finds a project's configs, and reads them."""
