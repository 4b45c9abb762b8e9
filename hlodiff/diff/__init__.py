"""Decides whether two programs differ, exactly, and then explains it as well as it can."""
