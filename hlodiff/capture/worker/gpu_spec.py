"""Reads the target config of an attached GPU."""

import jax
from jax._src.lib import xla_client


def attached_spec() -> str:
    """Raises RuntimeError if there is none."""
    return str(xla_client.get_topology_for_devices(jax.devices("cuda")[:1]).target_config)
