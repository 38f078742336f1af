"""What the page says of the clusters. Clusters and markers are given by their positions."""

from typing import Any

import numpy as np
import pandas as pd

from .._adata.cell_types import CellTypes
from .._adata.labels import colours_of
from .._adata.questions import Review
from .._core.numeric.cross_counts import cross_counts
from .._naming.names import ARTEFACT
from .._utils.palette import GREY

_SAMPLES_LISTED = 4
_ABSENT_LISTED = 5
_ABSENT_AUROC = 0.45
_SIGNIFICANT = 0.05


def cluster_data(review: Review, key: str | None) -> dict[str, Any]:
    """Describe each cluster, and say in which order to ask about them."""
    profiles = review.profiles
    adata, families, flags = profiles.adata, profiles.families, profiles.flags()
    positions = pd.Index(profiles.clusters)
    names = profiles.names(key)
    colours = colours_of(adata, profiles.groupby)
    family_colours = colours_of(adata, f"{profiles.groupby}_family") if families.any() else {}
    effects, aurocs, pvalues, tiers = map(profiles.statistic, ("effect_size", "auroc", "pvalue_adj", "tier"))
    levels = profiles.levels.reindex(columns=profiles.markers)
    # The page names whole clusters, each at the place of its best question.
    questions = review.questions(len(profiles.groups))
    questions = questions[~questions.index.duplicated()]
    answers = _given_answers(review.types, profiles.groups)
    leaders = _leaders(review.followers, positions)

    def describe_cluster(cluster: str) -> dict[str, Any]:
        named, by_sample = names.loc[cluster], profiles.counts.loc[cluster].nlargest(_SAMPLES_LISTED)
        return {
            "id": cluster,
            "size": int(profiles.sizes[cluster]),
            "colour": colours.get(cluster, GREY),
            "family": families[cluster],
            "familyColour": family_colours.get(families[cluster], GREY),
            **answers[cluster],
            "suggestion": named["suggestion"],
            "evidence": named["evidence"],
            "runnerUp": named["runner_up"],
            "runnerUpEvidence": named["runner_up_evidence"],
            "confidence": round(float(review.confidence[cluster]), 3),
            "reason": questions["reason"].get(cluster, ""),
            "leaders": leaders[cluster],
            "flags": flags[cluster],
            "samples": list(by_sample[by_sample > 0].items()),
            "ranked": np.argsort(-effects.loc[cluster].to_numpy(), kind="stable").tolist(),
            "present": np.flatnonzero(levels.loc[cluster] > 0).tolist(),
            "absent": _absent(aurocs.loc[cluster], levels.loc[cluster]),
            "significant": np.flatnonzero(pvalues.loc[cluster] < _SIGNIFICANT).tolist(),
            "effect": _rounded(effects.loc[cluster], 3),
            "auroc": _rounded(aurocs.loc[cluster], 2),
            "tier": _rounded(tiers.loc[cluster], 0),
            "axes": _axes(levels.loc[cluster], profiles.panel["diagnostic"]),
        }

    return {
        "clusters": [describe_cluster(cluster) for cluster in profiles.clusters],
        "order": positions.get_indexer(profiles.tree_order).tolist(),
        "questions": positions.get_indexer(questions.index).tolist(),
        "labelled": int(profiles.sizes.sum()),
    }


def _given_answers(types: CellTypes, groups: pd.Categorical) -> dict[str, dict[str, Any]]:
    """Say for each cluster what a person has said of it.

    `given` has a name or a mark only if that holds for the whole cluster. `was` is its commonest confirmed name, and
    `isOpen` tells whether some of its cells have none.
    """
    confirmed = cross_counts(groups[types.confirmed], types.names[types.confirmed])
    sizes, marked, answered = (
        cells.value_counts().to_numpy()
        for cells in (groups, groups[types.artefact], groups[types.confirmed | types.artefact])
    )
    answers = {}
    for code, cluster in enumerate(groups.categories):
        size = sizes[code]
        was = types.names.categories[confirmed[code].argmax()] if confirmed[code].any() else ""
        is_marked = size > 0 and marked[code] == size
        # Naming a cluster unmarks it if most of it is marked, so such a one must not repeat its name.
        has_one_name = was and confirmed[code].max() == size and (is_marked or 2 * marked[code] <= size)
        answers[cluster] = {
            "given": {"name": was if has_one_name and was != ARTEFACT else "", "artefact": bool(is_marked)},
            "was": was,
            "isOpen": bool(answered[code] < size or size == 0),
        }
    return answers


def _leaders(followers: dict[str, dict[str, float]], clusters: pd.Index) -> dict[str, list[int]]:
    """List for each cluster those whose answers pass to it, the most similar first."""
    claims: dict[str, list[tuple[float, int]]] = {cluster: [] for cluster in clusters}
    for leader, similarities in followers.items():
        for follower, similarity in similarities.items():
            claims[follower].append((-similarity, clusters.get_loc(leader)))
    return {cluster: [leader for _, leader in sorted(own)] for cluster, own in claims.items()}


def _absent(auroc: pd.Series, levels: pd.Series) -> list[int]:
    """Return the markers that a cluster most clearly lacks."""
    lacking = np.flatnonzero((levels < 0) & (auroc < _ABSENT_AUROC))
    return lacking[np.argsort(auroc.to_numpy()[lacking], kind="stable")][:_ABSENT_LISTED].tolist()


def _axes(levels: pd.Series, diagnostic: pd.Series) -> list[int]:
    """Choose a biaxial plot's markers, across and up: the second most and the most clearly present diagnostic ones."""
    order = np.lexsort((-levels.to_numpy(), ~diagnostic.to_numpy(bool))).tolist()
    return [order[:2][-1], order[0]]


def _rounded(values: pd.Series, decimals: int) -> list[float | None]:
    """Round to the digits that the page shows, so that nothing is rounded twice."""
    return [round(float(value), decimals) if np.isfinite(value) else None for value in values]
