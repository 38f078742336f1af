"""Profiles, rules and gates as the long tables that `uns` holds, and back."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._naming.definitions import LISTS, Definitions, shipped_definitions
from .._naming.names import Condition, Gate
from .._naming.profiles import Profile
from .._naming.rules import Rule, Term
from .records import Record, text_array

_BETWEEN_MARKERS = ", "
_RULE_COLUMNS = ["rule", "parent", "type", "last_resort", "strict", "role", "term", "marker", "level", "required"]
_GATE_COLUMNS = ["gate", "name", "groupby", "source", "within", "marker", "above", "threshold"]


def rules_table(rules: Sequence[Rule]) -> pd.DataFrame:
    """Return a row per rule, term and marker."""
    rows = []
    for number, rule in enumerate(rules):
        roles = {"defining": rule.terms, "supporting": rule.supporting, "unless": [Term(rule.unless_measured, 0.0)]}
        rows += [
            (
                number,
                rule.parent,
                rule.name,
                rule.last_resort,
                rule.strict,
                role,
                position,
                marker,
                term.level,
                term.required,
            )
            for role, terms in roles.items()
            for position, term in enumerate(terms)
            for marker in term.markers
        ]
    return pd.DataFrame(rows, columns=_RULE_COLUMNS)


def table_rules(table: pd.DataFrame) -> list[Rule]:
    """Undo `rules_table`."""
    terms: dict[tuple[int, str, str, bool, bool], dict[str, dict[int, Term]]] = {}
    for number, parent, name, last_resort, strict, role, position, marker, level, required in table[
        _RULE_COLUMNS
    ].to_numpy():
        own = terms.setdefault((number, parent, name, last_resort, strict), {}).setdefault(role, {})
        earlier = own[position].markers if position in own else ()
        own[position] = Term((*earlier, marker), level, required)
    return [
        Rule(
            parent,
            name,
            tuple(roles["defining"].values()),
            supporting=tuple(roles.get("supporting", {}).values()),
            unless_measured=roles["unless"][0].markers if "unless" in roles else (),
            last_resort=last_resort,
            strict=strict,
        )
        for (_, parent, name, last_resort, strict), roles in terms.items()
    ]


def definition_fields(definitions: Definitions) -> dict[str, Any]:
    """Return the fields that keep a user's profiles and rules, and the types that they ruled out."""
    fields: dict[str, Any] = {}
    if definitions.profiles not in ((), shipped_definitions().profiles):
        table = pd.DataFrame(definitions.profiles, columns=Profile._fields)
        fields["profiles"] = table.assign(**{role: table[role].map(_BETWEEN_MARKERS.join) for role in LISTS})
    if definitions.rules:
        fields["rules"] = rules_table(definitions.rules)
    if definitions.absent:
        fields["absent"] = text_array(definitions.absent)
    return fields


def stored_definitions(record: Record) -> Definitions:
    """Undo `definition_fields`, for a record of `tl.annotate`."""
    rules = tuple(table_rules(record["rules"])) if "rules" in record else ()
    profiles = () if rules else shipped_definitions().profiles
    if "profiles" in record:
        table = record["profiles"][list(Profile._fields)].astype(object)
        lists = table[LISTS].map(lambda text: tuple(filter(None, text.split(_BETWEEN_MARKERS))))
        profiles = tuple(map(Profile._make, table.assign(**lists).to_numpy()))
    return Definitions(profiles, rules, tuple(map(str, record.get("absent", ()))))


def gate_fields(gates: Sequence[Gate]) -> dict[str, pd.DataFrame]:
    """Return the field that keeps gates, with a row per gate, group and condition. No gates need no field."""
    rows = [
        (
            number,
            gate.name,
            gate.groupby,
            gate.source,
            group,
            condition.marker,
            condition.above,
            condition.threshold,
        )
        for number, gate in enumerate(gates)
        for group in gate.within or [""]
        for condition in gate.conditions
    ]
    return {"gates": pd.DataFrame(rows, columns=_GATE_COLUMNS)} if rows else {}


def stored_gates(record: Record) -> list[Gate]:
    """Rebuild the gates of a record of `tl.annotate`, in the order in which they were drawn."""
    gates = []
    for _, rows in record["gates"].groupby("gate") if "gates" in record else []:
        conditions = rows[["marker", "above", "threshold"]].drop_duplicates().to_numpy()
        first = rows.iloc[0]
        within = tuple(group for group in rows["within"].unique() if group)
        own = tuple(Condition(marker, above, threshold) for marker, above, threshold in conditions)
        gates.append(Gate(first["name"], own, within, first["groupby"], first["source"]))
    return gates
