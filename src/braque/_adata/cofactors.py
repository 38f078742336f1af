"""Which arcsinh scale stored values are on."""

from anndata import AnnData

from .records import lineage


def cofactors_behind(adata: AnnData, place: str) -> dict[str, float]:
    """Return each marker's cofactor, if the values at `place` went through `pp.arcsinh` and not back."""
    for record in lineage(adata, place):
        if record["step"] == "pp.arcsinh":
            return dict(zip(record["markers"], record["cofactors"], strict=True))
        if record["step"] != "pp.correct_batches":
            break
    return {}
