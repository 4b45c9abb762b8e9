"""Gets a config's program from JAX, in worker processes, without running it."""
