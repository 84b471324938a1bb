"""Fills the stack's MySQL and creates its users. `resource` is the way in."""
