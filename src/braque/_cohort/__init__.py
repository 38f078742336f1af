"""Many slides, one model."""

from ._cohort import cohort

__all__ = ["cohort"]
