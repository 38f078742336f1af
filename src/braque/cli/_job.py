"""A command that ends in one folder of results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import braque as bq

from .._utils.atomic import reserved
from .._utils.messages import log
from ._options import take_comparison
from ._terminal import set_up

if TYPE_CHECKING:
    from anndata import AnnData


class Job:
    """A command that ends in one folder of results. It takes the common options out of `options`."""

    def __init__(self, options: dict[str, Any], inputs: list[Path | None]) -> None:
        self.out = options.pop("out")
        self.comparison = take_comparison(options)
        self.fcs = options.pop("fcs", False)
        self.progress = set_up(options.pop("threads"), options.pop("quiet"))
        from .._results import FCS_FOLDER, RESULT_FILES, refuse_overwriting

        # Reserved first, so that no other run can finish between the check and the writing.
        click.get_current_context().with_resource(reserved(self.out))
        targets = [self.out / name for name in RESULT_FILES]
        if self.fcs:
            targets += sorted((self.out / FCS_FOLDER).glob("*.*"))
        refuse_overwriting(targets, filter(None, inputs), options.pop("force"))
        if "workflow" in options:
            from .._run import check_options

            names = ("workflow", "method", "batch_key", "cofactor", "n_clusters", "covariate_key")
            check_options(**{name: options[name] for name in names})

    def analyse(self, adata: AnnData, panel: Path | None, rules: Path | None, **options: Any) -> None:
        from .._adata.cell_types import artefacts_of
        from .._adata.design import column_named
        from .._naming.definitions import chosen_definitions
        from .._results import names_key
        from .._study import check_comparison

        key = names_key(adata)
        for name in options.keys() & {"batch_key", "covariate_key"}:
            options[name] = column_named(adata, options[name])
        check_comparison(adata, self.comparison)
        if options.pop("clean", False):
            bq.pp.flag_events(adata)
        if panel:
            bq.io.read_panel(adata, panel)
        absent = options.pop("absent", None)
        # A fault in these should not wait for the clustering.
        chosen_definitions(rules, absent)
        if (artefacts := artefacts_of(adata)).any():
            log.info("Leaving out %s cells marked as artefacts.", f"{artefacts.sum():,}")
            options["mask_obs"] = ~artefacts
        bq.run(adata, progress=self.progress, **options)
        bq.tl.annotate(adata, rules=rules, absent=absent, key_added=key)
        self.write(adata)

    def write(self, adata: AnnData, groupby: str | None = None) -> None:
        """Write the results, with the ranking and the report for the groups of `groupby` if it is given."""
        from .._results import names_key, review, reviewed_groups, write_results
        from .._study import update_comparison

        review(adata, groupby or reviewed_groups(adata))
        update_comparison(adata, names_key(adata), self.comparison)
        write_results(adata, self.out, self.progress, fcs=self.fcs)
