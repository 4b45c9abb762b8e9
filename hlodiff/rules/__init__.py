"""Rules say that a program is right, where a baseline only says that it is the same."""
