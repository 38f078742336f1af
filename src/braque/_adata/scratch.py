"""Running several steps so that a failure, or a trial, leaves no trace."""

from collections.abc import Iterator
from contextlib import contextmanager

from anndata import AnnData

_SLOTS = ("layers", "obsm", "uns")


@contextmanager
def undone_on_failure(adata: AnnData) -> Iterator[None]:
    """Put back what the steps inside replaced, if any of them fails or is interrupted."""
    obs, slots = adata.obs.copy(deep=False), {slot: dict(getattr(adata, slot)) for slot in _SLOTS}
    try:
        yield
    except BaseException:
        if not adata.is_view:
            adata.obs = obs
            for slot, entries in slots.items():
                setattr(adata, slot, entries)
        raise


def scratch_copy(adata: AnnData) -> AnnData:
    """Return an AnnData that shares the arrays of `adata`, and that steps can write to."""
    slots = {slot: {key: value for key, value in getattr(adata, slot).items() if key is not None} for slot in _SLOTS}
    return AnnData(adata.X, obs=adata.obs.copy(), var=adata.var.copy(), **slots)
