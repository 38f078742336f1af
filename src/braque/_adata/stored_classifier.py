"""A classifier as the arrays that `uns` holds, and back."""

from typing import Any

from .._naming.classifier import Classifier
from .._naming.regression import Ranges, Regression
from .records import Record, text_array

# Names of types are on one line, so a line break can part them.
_BETWEEN_TYPES = "\n"


def classifier_fields(classifier: Classifier) -> dict[str, Any]:
    """Return what a record keeps of a classifier."""
    classes = text_array(map(_BETWEEN_TYPES.join, classifier.classes))
    return {"classes": classes, **classifier.ranges._asdict(), **classifier.regression._asdict()}


def stored_classifier(fields: Record) -> Classifier:
    """Undo `classifier_fields`."""
    return Classifier(
        Ranges(*(fields[name] for name in Ranges._fields)),
        [tuple(filter(None, str(lineage).split(_BETWEEN_TYPES))) for lineage in fields["classes"]],
        Regression(*(fields[name] for name in Regression._fields)),
    )
