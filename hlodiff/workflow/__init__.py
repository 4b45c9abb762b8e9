"""The policy: what `check`, `update` and the other commands do."""
