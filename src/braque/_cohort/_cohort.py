"""`braque.cohort`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from .. import io
from .._adata.cell_types import DEFAULT_KEY
from .._adata.h5ad import write_h5ad
from .._core.cluster.default.model import USUAL_NOVEL_SHARE
from .._core.numeric.threads import thread_count
from .._naming.definitions import chosen_definitions
from .._naming.names import Names, parse_names
from .._naming.vocabulary import Spellings, parse_panel
from .._report import report
from .._results import refuse_overwriting
from .._run import Workflow, check_options
from .._study import STUDY_FILES, Writer, check_comparison, study_writers, update_comparison
from .._tables.spreadsheet import Table, write_csv
from .._utils.atomic import output_path
from .._utils.docs import shared_docs
from .._utils.messages import listed, log, require_between
from .._utils.progress import quietly
from ..io._read.cells import file_name
from ..io._read.sample_sheet import SampleSheet
from ._ledger import SET_ASIDE, Ledger, digest
from ._names import read_labels
from ._pooled import add_up, common_panel, fitted_sample, name_sample, write_model
from ._slides import Slide, label_slide, sample_slide
from ._tables import Facts, gather_tables, sheet_facts, tables_file, without_failed_slides
from ._workers import connect, for_each_slide

if TYPE_CHECKING:
    from distributed import Client

COHORT_FILES = ("cohort.h5ad", "cluster_markers.csv", "slide_clusters.csv", "report.html")
_MIN_CELLS_PER_SLIDE = 500


@shared_docs
def cohort(
    paths: Iterable[str | Path],
    out: str | Path,
    *,
    samples: Table | None = None,
    compare: str | Mapping[str, Any] | None = None,
    # Quoted, since `inspect.signature` evaluates annotations, and Dask is imported only when it is needed.
    scheduler: "str | Client | None" = None,  # noqa: UP037
    n_workers: int | None = None,
    sample_size: int = 300_000,
    workflow: Workflow = "shrinkage",
    correct_gains: bool = True,
    batch_key: str | None = None,
    covariate_key: str | None = None,
    cofactor: float | str = "auto",
    n_clusters: int | None = None,
    panel: Table | None = None,
    rules: Table | None = None,
    absent: Sequence[str] | str | None = None,
    names: Names | None = None,
    read_options: Mapping[str, Any] | None = None,
    random_state: int = 0,
    force: bool = False,
    progress: bool | None = None,
) -> AnnData:
    """Cluster many slides with one model, so that a cluster means the same on each.

    Workers read the slides and sample them, :func:`braque.run` fits the pooled sample, and workers apply it with
    :func:`braque.tl.transfer`. No process holds the whole cohort. Calling it again resumes, and redoes only the work
    whose input or settings changed.

    Parameters
    ----------
    paths
        The slides, in any format of :func:`braque.io.read`. Workers must be able to reach them, and `out`.
    out
        The folder to write to.
    samples
        A sample sheet, as for :func:`braque.io.read`. Its columns can be `batch_key`, and the condition.
    compare
        The sheet's column of conditions to compare, or keywords for :func:`braque.tl.compare`.
    scheduler
        A Dask scheduler's address, or a client. By default workers are started on this machine.
    n_workers
        How many workers to start here; by default one per core. Each holds one slide at a time.
    sample_size
        How many cells to fit the model to. Slides share it equally, but each gives at least 500.
    workflow, correct_gains, covariate_key, cofactor, n_clusters, random_state
        As for :func:`braque.run`.
    batch_key
        A column of batches to correct between with cyCombine; `"sample"` makes each image a batch.
    panel
        A panel table, as for :func:`braque.io.read_panel`.
    rules, absent, names
        As for :func:`braque.tl.annotate`. Rerunning with the report's `names.csv` names every slide, without refitting.
        Confirmed names stay with their cells in later runs, even if the model changes.
    read_options
        Keywords for :func:`braque.io.read`.
    force
        Replace files in `out` that no cohort run wrote, or that were changed since.
    {progress}

    Returns
    -------
    The pooled sample, with the model, and with the ranking and cluster sizes of all cells. Writes it as `cohort.h5ad`,
    along with `NAME.h5ad` for each slide, `cluster_markers.csv`, `slide_clusters.csv`, `report.html` and
    the tables per sample. On it, :func:`braque.get.frequencies` and :func:`braque.tl.compare` cover all cells.

    Raises
    ------
    ValueError
        Naming the slides that failed, once all others are written.

    Examples
    --------
    >>> for seed in range(2):
    ...     bq.datasets.lymph_node(500, 10, random_state=seed).write_h5ad(f"slide{seed}.h5ad")
    >>> pooled = bq.cohort(["slide0.h5ad", "slide1.h5ad"], "out", n_workers=1)
    >>> list(pooled.obs["sample"].unique())
    ['slide0', 'slide1']
    """
    require_between("sample_size", sample_size, _MIN_CELLS_PER_SLIDE)
    require_between("n_workers", 1 if n_workers is None else n_workers, 1)
    check_options(workflow, "braque", batch_key, cofactor, n_clusters, covariate_key)
    ledger, options = Ledger(output_path(out).absolute()), dict(read_options or {})
    slides = _slides(paths, options, ledger)
    targets = [slide.output for slide in slides] + [ledger.out / name for name in (*COHORT_FILES, *STUDY_FILES)]
    inputs = [slide.path for slide in slides]
    # Faults in these tables should not wait for the clustering.
    spellings = Spellings(None if panel is None else parse_panel(panel))
    chosen_definitions(rules, absent)
    if names is not None:
        parse_names(names)
    sheet = None if samples is None else SampleSheet(samples)
    comparison = {"condition": compare} if isinstance(compare, str) else dict(compare or {})
    if comparison and sheet is None:
        raise ValueError("To compare conditions, a cohort needs a sample sheet that gives each slide's.")
    if sheet is not None:
        batch_key, covariate_key = sheet.spelling(batch_key), sheet.spelling(covariate_key)

    size = max(_MIN_CELLS_PER_SLIDE, sample_size // len(slides))
    settings = {
        "workflow": workflow,
        "correct_gains": correct_gains,
        "batch_key": batch_key,
        "covariate_key": covariate_key,
        "cofactor": cofactor,
        "n_clusters": n_clusters,
        "random_state": random_state,
    }
    batch_keys = [key for key in (batch_key, covariate_key) if key is not None]
    from_sheet = [key for key in batch_keys if sheet is not None and sheet.has_column(key)]
    failures: dict[Slide, str] = {}
    each: dict[str, Any] = {"progress": progress, "failures": failures}
    with ledger.reserved():
        refuse_overwriting(targets, inputs, force=True)
        if not force:
            refuse_overwriting(
                [path for path in targets if path.exists() and not ledger.owns(path)], inputs, force=False
            )
        with connect(scheduler, n_workers or min(len(slides), thread_count())) as client:
            sampling = (size, [key for key in batch_keys if key not in from_sheet], random_state)
            drawn = for_each_slide(client, sample_slide, slides, sampling, description="Sampling", **each)
            sampled = _require_some({slide: work.path for slide, work in drawn.items()}, failures)
            parts = common_panel(sampled, spellings, options.get("shared_markers", False), failures)
            usable = list(parts)
            facts, sheet_columns = _study_of(sheet, parts, from_sheet, {} if failures else comparison)
            batches = [rows[from_sheet].to_csv() for rows in facts.values() if from_sheet]
            key = digest([sampled[slide].name for slide in usable], list(parts[usable[0]].var_names), batches)
            pooled, fit = fitted_sample([parts.pop(slide) for slide in usable], key, ledger, settings, progress)
            pooled.obs[sheet_columns.columns] = sheet_columns
            if panel is not None:
                io.read_panel(pooled, panel)
            earlier = read_labels(ledger.out / "cohort.h5ad")
            earlier_answers = name_sample(pooled, usable, earlier, names, rules=rules, absent=absent)
            model = write_model(pooled, fit, ledger)
            labelled = for_each_slide(
                client, label_slide, usable, (model, earlier_answers, facts), description="Labelling", **each
            )
        summaries = _require_some({slide: work.path for slide, work in labelled.items()}, failures)

        counts = add_up(pooled, summaries)
        gather_tables(pooled, summaries.values())
        _write_tables(pooled, counts, ledger, {} if failures else comparison)
        _set_aside_others([ledger.out / "cohort.h5ad", *inputs, *(slide.output for slide in labelled)], ledger)
        for slide, work in labelled.items():
            if work.n_lost:
                log.warning(
                    "%s no longer has %d named cells. Its last result is in %s/.", slide.name, work.n_lost, SET_ASIDE
                )
        ledger.tidy([*sampled.values(), fit, model, *summaries.values(), *map(tables_file, summaries.values())])
    n_reused = sum(work.reused for work in labelled.values())
    log.info("Wrote %d slides to %s; %d were already done.", len(labelled), ledger.out, n_reused)
    if failures:
        raise ValueError(
            f"{len(failures)} of {len(slides)} slides failed, and the others are done. {_reasons(failures)}"
        )
    return pooled


def _slides(paths: Iterable[str | Path], read_options: dict[str, Any], ledger: Ledger) -> list[Slide]:
    """Name each slide by its file, and put them in an order that does not depend on the caller's."""
    files = sorted(
        {Path(path).expanduser().absolute() for path in ([paths] if isinstance(paths, str | Path) else paths)}
    )
    if not files:
        raise ValueError("There are no slides.")
    if read_options.get("positions"):
        raise ValueError("In a cohort, each slide needs its positions in its own file.")
    stems = {file: file_name(file) for file in files}
    taken = Counter(["cohort", *map(str.lower, stems.values())])
    names = [stem if taken[stem.lower()] == 1 else f"{file.parent.name}_{stem}" for file, stem in stems.items()]
    if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise ValueError(f"Several slides would be written as {listed(repeated)}. Give their files different names.")
    return [Slide(name, file, read_options, ledger) for name, file in sorted(zip(names, files, strict=True))]


def _study_of(
    sheet: SampleSheet | None, parts: dict[Slide, AnnData], batch_keys: list[str], comparison: dict[str, Any]
) -> tuple[Facts, pd.DataFrame]:
    """Return the sheet's facts by slide, and for the sampled cells. Refuse a design that cannot be tested.

    Only `batch_keys` go into the samples themselves, so that the stored fit outlasts other changes to the sheet.
    """
    files = {slide.name: slide.path for slide in parts}
    facts, of_cells = sheet_facts(sheet, {slide.name: part for slide, part in parts.items()}, files)
    if comparison:
        samples = pd.concat([part.obs["sample"] for part in parts.values()])
        check_comparison(AnnData(obs=of_cells.assign(sample=samples)), comparison)
    for key in batch_keys:
        for part in parts.values():
            part.obs[key] = of_cells[key]
    return facts, of_cells


def _set_aside_others(current: list[Path], ledger: Ledger) -> None:
    """Move the results of slides that failed or were dropped, which would pass for results of this run."""
    others = sorted(set(ledger.out.glob("*.h5ad")).difference(current))
    if moved := [ledger.set_aside(path).name for path in others if ledger.owns(path)]:
        log.warning("Moved to %s, since they are not of this run: %s", ledger.out / SET_ASIDE, listed(moved))


def _write_tables(pooled: AnnData, counts: pd.DataFrame, ledger: Ledger, comparison: dict[str, Any]) -> None:
    shares = counts["novel"] / counts.sum(axis=1)
    if len(unusual := shares[shares > USUAL_NOVEL_SHARE]):
        log.warning(
            "Many cells resemble nothing in the model: %s", ", ".join(f"{n} {s:.0%}" for n, s in unusual.items())
        )
    update_comparison(pooled, DEFAULT_KEY, comparison)
    writers: dict[str, Writer] = {
        "cohort.h5ad": partial(write_h5ad, pooled),
        "cluster_markers.csv": partial(io.write_markers, pooled),
        "slide_clusters.csv": partial(write_csv, counts.reset_index()),
        "report.html": partial(report, pooled),
        **study_writers(without_failed_slides(pooled), DEFAULT_KEY),
    }
    for name, write in writers.items():
        with ledger.writing(ledger.out / name) as scratch, quietly():
            write(scratch)
    for path in (ledger.out / name for name in STUDY_FILES if name not in writers):
        if path.exists() and ledger.owns(path):
            path.unlink()


def _require_some(work: dict[Slide, Path], failures: dict[Slide, str]) -> dict[Slide, Path]:
    if not work:
        raise ValueError(f"Every slide failed. {_reasons(failures)}")
    return work


def _reasons(failures: dict[Slide, str]) -> str:
    return " ".join(sorted(f"{slide.path.name}: {reason}" for slide, reason in failures.items()))
