"""`tl.annotate`."""

import difflib
import warnings
from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from .._adata.annotation import names_table
from .._adata.answers import column_meant, labelled_answers, labelled_gates, respelt, with_answers
from .._adata.cell_types import STEP, CellTypes, claim_types
from .._adata.gates import gated_cells, renamed_gates, with_gate
from .._adata.groups import apart_from_questions, taught_classifier, with_answers_to_questions
from .._adata.labels import clustering_id, groups_of
from .._adata.naming import Naming
from .._adata.panel import panel_types, spellings_of
from .._adata.profiles import Profiles
from .._adata.ranking import STEP as RANKING_STEP
from .._adata.records import Record, load, records_of, store
from .._adata.stored_classifier import classifier_fields
from .._adata.stored_rules import definition_fields, gate_fields, stored_definitions, stored_gates
from .._naming.definitions import Definitions, chosen_definitions
from .._naming.names import ARTEFACT, Answers, Gate, Names, parse_names
from .._naming.rules import markers_in
from .._naming.tree import UNCLEAR
from .._tables.spreadsheet import Table
from .._utils.docs import shared_docs
from .._utils.messages import listed, log


@shared_docs
def annotate(
    adata: AnnData,
    *,
    rules: Table | None = None,
    absent: Sequence[str] | str | None = None,
    names: Names | None = None,
    groupby: str | None = None,
    key: str = "rank_markers",
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Name the cells: by a trained network, which suggests, or by a person's names, which confirm.

    Names belong to cells. A confirmed name stays through reclustering, subsetting and new rules until a person changes
    it, here or by editing `obs["cell_type"]`. Each other cell gets a suggestion from its own markers: the narrowest
    type that is more probable than not, or else `"unclear"`. A person's name also revises the suggestions for like
    cells, and may be a type that no profile has.

    Parameters
    ----------
    adata
        A result of :func:`braque.run`, or any table with groups of cells.
    rules
        A file or DataFrame of profiles, as :func:`braque.get.rules` gives them; or of rules, in braque's, scimap's
        or Scyan's format, which gate each cell by its thresholds. A rule's markers that the data lacks give a
        warning. By default the shipped profiles; with `names`, what was last used.
    absent
        Types that this tissue cannot hold. No cell is suggested to be one of them, or of their subtypes. With `names`,
        by default those that were last given.
    names
        A dict from cluster, or from the `cluster` of :func:`braque.get.questions`, to name; or the report's
        `names.csv`, or any file or DataFrame with the columns `cluster` and `name`. Groups with equal names become one
        type. The name `"artefact"`, or yes in a column `artefact`, marks the cells as artefacts. In a dict, an empty
        name takes a confirmation back; in a table it says nothing. Rows with a `marker`, `side` and `threshold` are
        gates within their cluster.
    groupby
        The column of `obs` that holds the groups, such as `"braque_sub"` or `"braque_family"`. With `"cell_type"`,
        `names` renames or merges types. By default the groups that were ranked.
    key
        The name of the ranking in `uns`.
    key_added
        The name of the column and of the record; by default `"cell_type"`.
    {copy}

    Returns
    -------
    The new AnnData if `copy`, else None. Sets:

    `obs["cell_type"]`, `uns["cell_type_colors"]`
        Each cell's type, and a colour for each type.
    `obs["cell_type_status"]`
        `"suggested"` or `"confirmed"`.
    `obs["cell_type_confidence"]`
        The probability of a suggestion; 0 for an unclear cell, and 1 for a confirmed one.
    `obs["cell_type_assigned"]`
        The name that braque gave the cell; missing where a person gave it. By this braque notices your edits.
    `obs["artefact"]`
        Whether each cell is marked as an artefact.
    `obs["likely_artefact"]`
        Whether the cell is blank, or bright in most markers. Such a cell is unclear unless a person names it.
    `uns["cell_type"]`
        The `table` of each cluster's name and evidence, the thresholds and the classifier, and any `rules` of yours.

    Examples
    --------
    >>> adata = bq.run(bq.datasets.lymph_node(500, 20), copy=True)
    >>> bq.tl.annotate(adata, names={"0": "Follicular B cell"})
    >>> bq.get.clusters(adata).loc["0", ["cell_type", "status"]].tolist()
    ['Follicular B cell', 'confirmed']
    """
    added, types = claim_types(adata, key_added)
    earlier = records_of(adata, STEP).get(added, {})
    ranking = records_of(adata, RANKING_STEP).get(key) if key == "rank_markers" else load(adata, key, RANKING_STEP)
    definitions = chosen_definitions(rules, absent, None if names is None else stored_definitions(earlier))
    gates, n_reviews = stored_gates(earlier), int(earlier.get("n_reviews", 0))
    clusters = _groups_of_first(adata, [ranking, earlier], "braque")
    if names is None:
        clusters = groupby or clusters
    else:
        answers, by_question = apart_from_questions(adata, parse_names(names), groupby or clusters)
        named = column_meant(adata, answers, groupby, clusters, added)
        before = types
        types, gates = _answered(adata, types, gates, answers, named, added)
        if by_question.listed:
            types = with_answers_to_questions(Profiles(adata, key, groupby=named).naming(added), types, by_question)
        n_reviews += not types.has_words_of(before)
        # Naming families or types must not make the suggestions for the other cells coarser.
        clusters = _groups_of_first(adata, [earlier, ranking], "braque" if "braque" in adata.obs else named)
    if added == clusters:
        raise ValueError(f"obs[{added!r}] holds the groups themselves. Pass another key_added.")

    profiles = Profiles(adata, key, groupby=clusters)
    if rules is not None:
        _check_markers(definitions, profiles)
    # An answer should change names through what it teaches, so the thresholds and first suggestions stay as they were.
    naming = Naming(adata, profiles.ranking, profiles.groups, definitions, earlier, types.artefact, refit=names is None)
    classifier = taught_classifier(naming, types, [gate.name for gate in gates])
    suggested = naming.suggested(classifier)
    types = types.suggest(suggested.names)

    fields = {
        "table": names_table(types, profiles.groups, profiles.sizes, naming.summary(types)).reset_index(),
        "clustering": clustering_id(adata, clusters),
        "n_reviews": n_reviews,
        "staining": naming.positivity.fields(),
        "classifier": classifier_fields(naming.classifier),
        **definition_fields(definitions),
        **gate_fields(gates),
    }
    if classifier is not naming.classifier:
        fields["revised_classifier"] = classifier_fields(classifier)
    _log_outcome(types, naming)
    outputs = suggested.outputs(adata, added, types)
    return store(adata, added, step=STEP, params={"groupby": clusters}, fields=fields, outputs=outputs, copy=copy)


def _log_outcome(types: CellTypes, naming: Naming) -> None:
    """Count the cells by status. If most are unclear, name the markers that may be the cause."""
    counts = len(types.names), types.confirmed.sum(), types.names.isin([UNCLEAR]).sum()
    log.info("Of %s cells, %s are confirmed and %s are unclear.", *(f"{count:,}" for count in counts))
    is_flat = np.isinf(naming.positivity.cutoffs).all(axis=0)
    if 2 * counts[2] > types.names.notna().sum() and is_flat.any():
        log.warning(
            "Most cells are unclear, and these markers have no positive population: %s. "
            "If that is wrong, set their thresholds with braque.tl.positivity.",
            listed(np.array(naming.positivity.markers)[is_flat]),
        )


def _answered(
    adata: AnnData, types: CellTypes, gates: list[Gate], answers: Answers, groupby: str, key: str
) -> tuple[CellTypes, list[Gate]]:
    """Apply a person's names for groups, and then their gates. Returns the types, and all gates that still hold."""
    given = labelled_answers(adata, answers, groupby)
    groups = groups_of(adata, groupby)
    types = with_answers(types, groups, given, keep_marks=groupby == key)
    if groupby == key:
        gates = renamed_gates(gates, {old: respelt(new, types) for old, new in given["name"].items()})
    just_marked = np.asarray(groups.isin(given.index[given[ARTEFACT]]))
    for gate in labelled_gates(adata, answers, groupby, key):
        gate = gate._replace(name=respelt(gate.name, types))
        types = with_gate(types, gate, gated_cells(adata, gate, types.names) & (~types.artefact | just_marked))
        gates = [*gates, gate]
    in_use = set(types.names[types.confirmed].unique())
    # By their text, since NaN is not equal to itself. A gate that is drawn again counts at its last place.
    return types, list({repr(gate): gate for gate in gates[::-1] if gate.name in in_use}.values())[::-1]


def _groups_of_first(adata: AnnData, records: list[Record | None], default: str) -> str:
    """Return the column of groups of the first record whose column exists."""
    columns = (str(record["params"]["groupby"]) for record in records if record)
    return next((column for column in columns if column in adata.obs), default)


def _check_markers(definitions: Definitions, profiles: Profiles) -> None:
    """Say which markers of a user's definitions the ranking lacks, and which types that costs."""
    spellings, types = spellings_of(profiles.adata), panel_types(profiles.adata, profiles.markers, definitions)
    usable = types.candidates.lineages if definitions.profiles else [(rule.name,) for rule in types.own_rules()]
    # Profiles are written for many panels, so only a marker that braque does not know either is likely a slip.
    lists = (marker for row in definitions.profiles for marker in (*row.always, *row.often, *row.sometimes, *row.never))
    wanted = [*markers_in(definitions.rules), *(marker for marker in lists if not spellings.knows(marker))]
    present = spellings.match(wanted, profiles.markers)
    described = []
    for marker in dict.fromkeys(wanted):
        if marker not in present:
            close = difflib.get_close_matches(marker, profiles.markers, cutoff=0.7)
            described.append(f"{marker!r} (close: {listed(close)})" if close else repr(marker))
    problem = f"The rules use markers that were not ranked: {', '.join(described) or 'all of them'}."
    if not any(usable):
        raise KeyError(f"{problem} No rule is left. Ranked: {listed(profiles.markers)}.")
    if described:
        lost = {rule.name for rule in definitions.rules} - {rule.name for rule in types.own_rules()}
        warnings.warn(
            f"{problem} Not tried, nor their subtypes: {listed(sorted(lost))}." if lost else problem, stacklevel=3
        )
