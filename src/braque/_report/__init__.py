"""`braque.report`: the page on which a person reviews and names clusters."""

from ._write import report

__all__ = ["report"]
