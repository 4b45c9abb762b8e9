"""Example models in plain JAX, which the configs one folder up compile."""
