"""What a reader should know of the run before naming anything."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from .._adata.cell_types import artefacts_of
from .._adata.cohort_tables import KEY as COHORT_TABLES
from .._adata.cohort_tables import is_cohort_sample
from .._adata.gains import gain_table, gains_at
from .._adata.labels import samples_of
from .._adata.measured import unmeasured
from .._adata.panel import spellings_of
from .._adata.profiles import Profiles
from .._adata.records import describe, record_of, records_of
from .._naming.thresholds import NO_POPULATION, NOT_MEASURED


class Note(NamedTuple):
    """A line that unfolds."""

    summary: str
    details: str


class Instruction(NamedTuple):
    """How to apply the downloaded names."""

    advice: str
    command: str


def notes(profiles: Profiles, key: str | None, sample_key: str | None) -> list[Note]:
    """Tell of cells left out, novel cells, failed stains and unrecognised markers."""
    return [
        *_cells_left_out(profiles),
        *_failed_stains(profiles, sample_key),
        *_corrected_staining(profiles),
        *_markers_without_threshold(profiles, key),
        *_unrecognised_markers(profiles),
    ]


def how_to_apply(profiles: Profiles, has_result_file: bool) -> Instruction:
    """Give the command for the way in which this report was made."""
    if is_cohort_sample(profiles.adata):
        advice = "To apply the names to every slide, rerun this cohort with the same slides, folder and options:"
        return Instruction(advice, "braque cohort … --names names.csv")
    if has_result_file:
        command = "braque annotate result.h5ad names.csv -o named/"
        return Instruction("To apply the names, put it in this report's folder and run there:", command)
    return Instruction("To apply the names:", 'bq.tl.annotate(adata, names="names.csv")')


def parameters(adata: AnnData) -> list[tuple[str, str, str]]:
    """List each step that was run, with what it read and its settings."""
    steps = [record for record in records_of(adata).values() if record["params"]]
    return [
        (
            record["step"],
            f"{describe(record['source'])}, {len(record.get('markers', []))} markers" if "source" in record else "",
            ", ".join(f"{name}={value}" for name, value in record["params"].items()),
        )
        for record in sorted(steps, key=lambda record: record["step"])
    ]


def counted(number: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def _cells_left_out(profiles: Profiles) -> list[Note]:
    adata = profiles.adata
    outside = profiles.groups.codes < 0
    marked = outside & artefacts_of(adata)
    novel = np.zeros(adata.n_obs, bool)
    if (column := f"{profiles.groupby}_novel") in adata.obs:
        novel = outside & ~marked & adata.obs[column].to_numpy(bool, na_value=False)
    # A cohort's sample has only cells that the model was fitted to.
    n_novel = (record_of(adata, f"obs/{profiles.groupby}") or {}).get("cohort_novel", novel.sum())
    kinds = [
        (marked.sum(), "{} left out as artefacts", "They were marked before this clustering, and stay marked."),
        (
            n_novel,
            "{} novel: like nothing in the model",
            "They are in no cluster. If there are many, staining or units may differ, or the model may lack a type.",
        ),
        (
            (outside & ~marked & ~novel).sum(),
            "{} in no cluster",
            "They had missing values, or were not among the cells chosen for clustering.",
        ),
    ]
    return [Note(summary.format(counted(int(n), "cell")), details) for n, summary, details in kinds if n]


def _failed_stains(profiles: Profiles, sample_key: str | None) -> list[Note]:
    adata, is_cohort = profiles.adata, is_cohort_sample(profiles.adata)
    # A cohort knows its stains by slide, unless it is of format 1.
    if is_cohort and COHORT_TABLES not in adata.uns:
        return []
    failed = unmeasured(adata, samples_of(adata, None if is_cohort else sample_key))
    failed = failed.reindex(columns=profiles.markers, fill_value=False).rename(columns=profiles.panel["name"])
    failed = failed.loc[failed.any(axis=1), failed.any()]
    if failed.empty:
        return []
    summary = f"{counted(failed.shape[1], 'stain')} failed or absent in {counted(len(failed), 'sample')}"
    places = [f"{marker}: {', '.join(failed.index[failed[marker]])}" for marker in failed]
    return [Note(summary, "\n".join(["No cell there has a signal, so types that need it will be missed.", *places]))]


def _corrected_staining(profiles: Profiles) -> list[Note]:
    record = gains_at(profiles.adata, str(profiles.ranking["source"]))
    if record is None or not (n_corrected := int(gain_table(record).ne(1).any(axis=1).sum())):
        return []
    details = "Values and thresholds on this page are divided by each sample's gains, which get.gains lists."
    return [Note(f"Staining evened out in {counted(n_corrected, 'sample')}", details)]


def _markers_without_threshold(profiles: Profiles, key: str | None) -> list[Note]:
    positivity = profiles.naming(key).positivity
    is_flat = np.isin(positivity.thresholds.status, [NO_POPULATION, NOT_MEASURED]).all(axis=0)
    flat = profiles.panel["name"][np.array(positivity.markers)[is_flat]]
    if flat.empty:
        return []
    details = (
        f"Positive cells could not be told from the background in {', '.join(flat)}. The stain may have failed, or "
        "very few cells, or nearly all, may have it."
    )
    return [Note(f"{counted(len(flat), 'marker')} with no threshold", details)]


def _unrecognised_markers(profiles: Profiles) -> list[Note]:
    spellings = spellings_of(profiles.adata)
    if not (unknown := [marker for marker in profiles.markers if not spellings.knows(marker)]):
        return []
    details = (
        f"The shipped profiles suggest nothing from {', '.join(unknown)}. To say which markers they "
        "are, give a table with the columns marker and name to --panel or io.read_panel."
    )
    return [Note(f"{counted(len(unknown), 'marker')} not recognised", details)]
