"""HLO text to a small typed graph, and back. Knows nothing of JAX."""
