"""What is done once for the whole cohort: fitting the model to the pooled sample, and adding up the summaries."""

from collections import Counter
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from anndata import AnnData

from .. import tl
from .._adata.answers import column_meant, labelled_answers, labelled_gates
from .._adata.cell_types import DEFAULT_KEY, CellTypes
from .._adata.h5ad import write_h5ad
from .._adata.labels import clustering_id
from .._adata.ranking import ranking_table
from .._adata.records import text_array
from .._adata.selection import select
from .._adata.stored_rules import stored_definitions, stored_gates
from .._core.pooling import SlideSummary, pool, rank_bins
from .._core.ranking import contrast
from .._naming.names import Answers, Names, parse_names
from .._naming.vocabulary import Spellings
from .._run import run
from .._utils.atomic import staged_file
from .._utils.messages import listed, log
from ._ledger import Ledger, digest
from ._names import is_for, recall
from ._slides import Slide


def common_panel(
    samples: dict[Slide, Path], spellings: Spellings, shared_markers: bool, failures: dict[Slide, str]
) -> dict[Slide, AnnData]:
    """Read the samples, with the markers of most slides. A slide that lacks one of those goes into `failures`."""
    parts = {slide: ad.read_h5ad(path) for slide, path in samples.items()}
    panels = {slide: frozenset(map(spellings.identity, part.var_names)) for slide, part in parts.items()}
    usual = Counter(panels.values()).most_common(1)[0][0]
    markers = list(next(part.var_names for slide, part in parts.items() if panels[slide] == usual))
    if shared_markers:
        markers = [name for name in markers if all(spellings.identity(name) in panel for panel in panels.values())]
    matched = {}
    for slide, part in parts.items():
        own = spellings.match(markers, part.var_names)
        if missing := [name for name in markers if name not in own]:
            failures[slide] = (
                f"It lacks {listed(missing)}, which most slides have. Exclude those, or use shared markers."
            )
            continue
        if extra := [name for name in part.var_names if name not in own.values()]:
            log.warning("%s: not using %s, which other slides lack.", slide.name, listed(extra))
        matched[slide] = part[:, list(own.values())].copy()
        matched[slide].var_names = markers
    return matched


def fitted_sample(
    parts: list[AnnData], key: str, ledger: Ledger, settings: dict[str, Any], progress: bool | None
) -> tuple[AnnData, Path]:
    """Run the single-slide pipeline on the pooled sample, unless an earlier run has. Returns it, and its file."""
    path = ledger.path("fit", digest(key, settings))
    if not path.exists():
        pooled = ad.concat(parts, uns_merge="same")
        run(pooled, progress=progress, **settings)
        for layer in list(filter(None, pooled.layers)):
            del pooled.layers[layer]
        with staged_file(path) as scratch:
            write_h5ad(pooled, scratch)
    return ad.read_h5ad(path), path


def name_sample(
    pooled: AnnData, slides: list[Slide], earlier: AnnData | None, names: Names | None, **definitions: Any
) -> Answers | None:
    """Name the pooled sample: as earlier runs did, then by `names`, and the rest by the keywords of `tl.annotate`.

    Returns the answers if they are for the earlier model's clusters, and so must reach the slides by their cells.
    """
    answers = None if names is None else parse_names(names)
    is_same_model = earlier is not None and _is_same_fit(earlier, pooled)
    earlier_answers = answers if answers is not None and not is_same_model and is_for(answers, earlier) else None
    answered: list[str] = []
    if earlier is not None and is_same_model:
        types = CellTypes.read(earlier, DEFAULT_KEY)
        answered = list(earlier.uns.get("answered", []))
        if DEFAULT_KEY in earlier.uns:
            # For its gates, and its count of reviews.
            pooled.uns[DEFAULT_KEY] = earlier.uns[DEFAULT_KEY]
    else:
        types = _recalled_types(pooled, slides, earlier_answers)
    for place, column in types.outputs(pooled, DEFAULT_KEY).items():
        pooled.obs[place.removeprefix("obs/")] = column
    tl.annotate(pooled, **definitions)
    if answers is not None and earlier_answers is None:
        tl.annotate(pooled, names=names)
        if column_meant(pooled, answers, None, "braque", DEFAULT_KEY) == "braque":
            given = labelled_answers(pooled, answers, "braque")
            answered += list(given.index[~given["repeats"]])
            answered += [gate.within[0] for gate in labelled_gates(pooled, answers, "braque", DEFAULT_KEY)]
    # On the slides, names for these clusters replace those that their cells brought from an earlier model.
    pooled.uns["answered"] = text_array(sorted(set(answered)))
    return earlier_answers


def _is_same_fit(earlier: AnnData, pooled: AnnData) -> bool:
    same_cells = earlier.obs_names.equals(pooled.obs_names)
    return same_cells and clustering_id(earlier, "braque") == clustering_id(pooled, "braque")


def _recalled_types(pooled: AnnData, slides: list[Slide], answers: Answers | None) -> CellTypes:
    """Collect the names that the sample's cells have in the slides' earlier results."""
    types = CellTypes.unnamed(pooled)
    slide_names = pooled.obs_names.str.rpartition(":").get_level_values(0)
    for slide in slides:
        if slide.earlier_output.exists():
            inside = np.asarray(slide_names == slide.name)
            samples = pooled.obs["sample"][inside].astype(str)
            images = None if samples.eq(slide.name).all() else pd.Categorical(samples.str[len(f"{slide.name}: ") :])
            if earlier := recall(slide.earlier_output, pooled[inside], images, answers):
                types = types.adopt(earlier.types.take(np.maximum(np.cumsum(inside) - 1, 0)), inside)
    return types


def write_model(pooled: AnnData, fit: Path, ledger: Ledger) -> Path:
    """Store what workers need: the records, with the names, and bins for the ranks."""
    texts = (pooled.uns[key]["table"].to_csv() for key in ("cell_type", "panel") if key in pooled.uns)
    named = pooled.uns[DEFAULT_KEY]
    slopes = named.get("revised_classifier", named["classifier"])["slopes"]
    naming = [slopes.tolist(), repr(stored_gates(named)), repr(stored_definitions(named))]
    path = ledger.path("model", digest(fit.name, list(pooled.uns["answered"]), naming, *texts))
    if not path.exists():
        ranking = pooled.uns["rank_markers"]
        bins = rank_bins(select(pooled, ranking["source"], markers=list(ranking["markers"])).values)
        with staged_file(path) as scratch:
            write_h5ad(AnnData(obs=pooled.obs, uns={**pooled.uns, "bins": bins}), scratch)
    return path


def add_up(pooled: AnnData, summaries: dict[Slide, Path]) -> pd.DataFrame:
    """Give the sample the ranking and the cluster sizes of all cells. Returns the counts as slides x clusters."""
    clusters, ranking = list(pooled.obs["braque"].cat.categories), pooled.uns["rank_markers"]
    statistics = contrast(pool(SlideSummary(*_load(path, SlideSummary._fields)) for path in summaries.values()))
    ranking["table"] = ranking_table(statistics, clusters, ranking["markers"])

    tables = {}
    for slide, path in summaries.items():
        images, counts, novel = _load(path, ("images", "counts", "novel"))
        tables[slide.name] = pd.DataFrame(counts, list(map(str, images)), clusters).assign(novel=novel)
    by_image = pd.concat(tables, names=["slide", "sample"])
    sizes = by_image[clusters].droplevel("slide").melt(var_name="cluster", value_name="n_cells", ignore_index=False)
    pooled.uns["braque"]["cohort_sizes"] = sizes.reset_index()
    pooled.uns["braque"]["cohort_novel"] = int(by_image["novel"].sum())
    return by_image.groupby("slide", sort=False).sum()


def _load(path: Path, names: tuple[str, ...]) -> list[np.ndarray]:
    with np.load(path) as stored:
        return [stored[name] for name in names]
