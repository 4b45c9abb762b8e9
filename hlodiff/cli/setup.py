"""`init`, `schema` and `gpu-spec`."""

import os
from pathlib import Path

import click

from hlodiff.errors import HlodiffError


@click.command()
@click.option(
    "--source",
    metavar="URL[@REV]",
    help="The git repository that CI installs hlodiff from.  [default: where this copy came from]",
)
def init(source: str | None) -> None:
    """Write an example config and model, and the GitHub workflows.

    Overwrites nothing.
    """
    from hlodiff.report.safe import inert, one_line
    from hlodiff.scaffold import scaffold

    for line in scaffold(Path.cwd(), source):
        click.echo(inert(one_line(line)))


@click.command()
@click.argument("what", type=click.Choice(["config", "report"]), default="config")
def schema(what: str) -> None:
    """Print the JSON Schema of a config, or of the JSON report."""
    import msgspec

    from hlodiff.config.schema import ConfigFile
    from hlodiff.report.json import as_json
    from hlodiff.workflow.results import Run

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    click.echo(
        as_json(dialect | msgspec.json.schema(ConfigFile if what == "config" else Run)), nl=False
    )


@click.command("gpu-spec")
def gpu_spec() -> None:
    """Print the attached GPU's XLA target config, for `spec:`."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ["JAX_PLATFORMS"] = "cuda"
    from hlodiff.capture.worker.gpu_spec import attached_spec

    try:
        click.echo(attached_spec(), nl=False)
    except (RuntimeError, AssertionError):
        raise HlodiffError(
            "JAX finds no CUDA GPU. Run this on a machine with one, and with `jax[cuda13]`."
        ) from None
