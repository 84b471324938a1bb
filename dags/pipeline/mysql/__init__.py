"""Reads MySQL into Arrow."""
