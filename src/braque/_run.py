"""`braque.run`."""

from anndata import AnnData

from . import pp, tl


def run(adata: AnnData, *, random_state: int = 0) -> None:
    """Shrink, embed, cluster and rank markers."""
    pp.lognormal_shrinkage(adata)
    tl.embed(adata, random_state=random_state)
    tl.cluster(adata, random_state=random_state)
    tl.rank_markers_effect_size(adata)
