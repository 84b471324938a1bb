"""Puts files in buckets, and empties buckets that are about to be deleted."""
