"""The options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .._utils.atomic import output_path

Command = Callable[..., Any]


class _InputPath(click.Path):
    def convert(self, value: Any, option: click.Parameter | None, context: click.Context | None) -> Any:
        """Expand `~`, which a shell leaves alone in quotes and after `=`."""
        return super().convert(os.path.expanduser(value), option, context)  # noqa: PTH111


INPUT = _InputPath(exists=True, path_type=Path)
FILE = _InputPath(exists=True, dir_okay=False, path_type=Path)
_READ_OPTIONS = "format compartment markers exclude sample_key id_key xy positions table compensate shared_markers"


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for text in given for name in text.split(",") if name.strip()] or None


def several(*flags: str, help: str, metavar: str = "A,B") -> Command:
    return click.option(*flags, multiple=True, callback=_names, metavar=metavar, help=help)


def _options(*options: Command) -> Command:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


common_options = _options(
    click.option("-o", "--out", required=True, type=output_path, metavar="DIR", help="Output folder."),
    click.option("--force", is_flag=True, help="Replace earlier results in it."),
    click.option("--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"),
    click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors."),
)
seed_option = click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="The seed.  [default: 0]"
)
analysis_options = _options(
    click.option(
        "--workflow",
        type=click.Choice(["shrinkage", "arcsinh", "expanded"]),
        default="shrinkage",
        show_default=True,
        help="Embed the shrunk markers, their arcsinh, or their mixture memberships.",
    ),
    click.option(
        "--n-clusters", type=click.IntRange(min=1), metavar="N", help="Clusters to make.  [default: up to 100]"
    ),
    click.option(
        "--gains/--no-gains", "correct_gains", default=True, help="Even out the samples' staining.  [default: gains]"
    ),
    click.option("--batch-key", metavar="COLUMN", help="Correct between these batches with cyCombine."),
    click.option("--covariate-key", metavar="COLUMN", help="Differences, such as a treatment, for it to keep."),
    click.option("--cofactor", type=float, help="The arcsinh's cofactor.  [default: chosen from the data]"),
    click.option("--panel", type=FILE, help="A table of the markers' official names and meanings."),
    click.option("--rules", type=FILE, help="A table of the types' profiles or rules.  [default: built in]"),
    several("--absent", metavar="TYPES", help="Types that this tissue cannot hold, separated by commas."),
    seed_option,
)
reading_options = _options(
    several("--markers", help="Cluster on these.  [default: all but DNA, blank, time, scatter and barcode channels]"),
    several("--exclude", help="Do not cluster on these."),
    several("--sample-key", metavar="COLUMN", help="The column, or columns, that name each cell's image."),
    click.option("--id-key", metavar="COLUMN", help="The column of cell IDs."),
    several("--xy", metavar="X,Y", help="The columns of positions."),
    click.option("--compartment", metavar="NAME", help="cell, nucleus, cytoplasm or membrane.  [default: cell]"),
    click.option("--format", metavar="NAME", help="qupath, mcmicro, halo, inform, codex, steinbock, ark or table."),
    click.option("--table", metavar="NAME", help="The table to take from a SpatialData store."),
    click.option("--compensate/--no-compensate", default=True, help="Apply an FCS file's spillover matrix."),
    click.option("--shared-markers", is_flag=True, help="If panels differ, use the markers that all files have."),
)

study_options = _options(
    click.option(
        "--samples", type=FILE, help="A sample sheet: a row per file or image, with patient, condition, batch."
    ),
    click.option("--compare", "condition", metavar="COLUMN", help="Test what differs between this column's groups."),
    click.option(
        "--reference", metavar="GROUP", help="The group to compare with.  [default: the control, or the first]"
    ),
    several("--covariates", help="Columns to adjust the comparison for, besides the batch."),
)
fcs_option = click.option("--fcs", is_flag=True, help="Also write each sample as an FCS file with its labels, in fcs/.")


def take_comparison(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `tl.compare`, and return those that were given."""
    given = run_options({name: options.pop(name, None) for name in ("condition", "reference", "covariates")})
    if given and "condition" not in given:
        raise click.UsageError("--reference and --covariates need --compare.")
    return given


def take_read_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `io.read`, and return those that were given."""
    given = {name: options.pop(name, None) for name in _READ_OPTIONS.split()}
    return {name: value for name, value in given.items() if value not in (None, ())}


def run_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given."""
    return {name: value for name, value in options.items() if value is not None}
