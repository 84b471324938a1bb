"""The emulator's process: ministack, with what it lacks added and what it gets wrong mended.

Only this package touches ministack's private names, which is why its version is pinned.
"""
