"""What the profiles, rules and gates behind a column of types say of each type."""

from collections.abc import Sequence

from anndata import AnnData

from .._naming.definitions import Definitions
from .._utils.messages import listed, require_known
from .cell_types import STEP
from .labels import as_names, chosen_groups, groups_of
from .panel import panel_types, spellings_of
from .records import records_of
from .stored_rules import stored_definitions, stored_gates


def type_parents(adata: AnnData, key: str) -> dict[str, str]:
    """Return the parent of each type that has one: by its definition, or as the type that it was gated within."""
    parents = {name: lineage[-2] for name, lineage in _definitions(adata, key).lineages().items() if len(lineage) > 1}
    for gate in stored_gates(records_of(adata, STEP).get(key, {})):
        if gate.within and not gate.groupby and gate.name not in gate.within:
            parents.setdefault(gate.name, gate.within[0])
    return parents


def defining_markers(adata: AnnData, key: str) -> dict[str, list[list[str]]]:
    """Return each type's groups of variables. Without a positive one in each group, no cell could be of that type."""
    spellings = spellings_of(adata)
    definitions: dict[str, list[list[list[str]]]] = {}
    for rule in panel_types(adata, list(adata.var_names.unique()), _definitions(adata, key)).as_rules():
        definitions.setdefault(rule.name, []).append([list(term.markers) for term in rule.wanted])
    for gate in stored_gates(records_of(adata, STEP).get(key, {})):
        above = spellings.match([own.marker for own in gate.conditions if own.above], adata.var_names)
        definitions[gate.name] = [[[marker] for marker in above.values()]]
    groups = {}
    for name, alternatives in definitions.items():
        if all(alternatives):
            any_first = list(dict.fromkeys(marker for terms in alternatives for marker in terms[0]))
            groups[name] = alternatives[0] if len(alternatives) == 1 else [any_first]
    return groups


def groups_within(
    adata: AnnData, key: str | None, within: Sequence[str] | str, groupby: str | None
) -> tuple[str, list[str]]:
    """Return the column and the groups that a user means: clusters, or types of `obs[key]` with their subtypes."""
    wanted = as_names(within)
    in_use = set(groups_of(adata, key).categories) if key else set()
    if groupby is None:
        clusters = str(records_of(adata, STEP).get(key or "", {}).get("params", {}).get("groupby", "braque"))
        is_clusters = clusters in adata.obs and set(wanted) <= set(groups_of(adata, clusters).categories)
        if key is None and not is_clusters:
            raise KeyError(f"No cluster {listed(wanted)}, and the cells have no types. Run braque.{STEP} first.")
        groupby = clusters if key is None or (is_clusters and not set(wanted) <= in_use) else key
    if groupby != key or not wanted:
        return groupby, chosen_groups(groups_of(adata, groupby), wanted)
    absent = [name for name in wanted if in_use.isdisjoint(_with_subtypes(adata, groupby, [name]))]
    require_known(absent, sorted(in_use), "type or cluster")
    return groupby, _with_subtypes(adata, groupby, wanted)


def _with_subtypes(adata: AnnData, key: str, types: list[str]) -> list[str]:
    """Add the types that lie under these."""
    under = (name for name, lineage in _definitions(adata, key).lineages().items() if set(lineage) & set(types))
    return list(dict.fromkeys([*types, *under]))


def _definitions(adata: AnnData, key: str) -> Definitions:
    return stored_definitions(records_of(adata, STEP).get(key, {}))
