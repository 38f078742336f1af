"""The definitions of types as they stand on one panel."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from .definitions import Definitions
from .gating import Gating
from .profiles import Candidates, ProfileTable, Role
from .rules import Rule, Term, for_panel, markers_in
from .vocabulary import Spellings


@dataclass(frozen=True)
class PanelTypes:
    """Definitions, and the markers of a table."""

    definitions: Definitions
    markers: list[str]
    is_state: np.ndarray
    spellings: Spellings

    @cached_property
    def _table(self) -> ProfileTable:
        return ProfileTable(self.definitions.profiles, self.spellings)

    @cached_property
    def _columns(self) -> np.ndarray:
        return self._table.columns_of(self.markers)

    @cached_property
    def candidates(self) -> Candidates:
        """The profiles that the network chooses among."""
        # A rule that the panel voids must not live on as a profile.
        void = {rule.name for rule in self.definitions.rules} - {rule.name for rule in self.own_rules()}
        return self._table.for_panel(self._columns, self.is_state, {*self.definitions.absent, *void})

    def own_rules(self, unstained: set[str] | None = None) -> list[Rule]:
        """Return those of a person's rules that the panel allows."""
        rules = [rule for rule in self.definitions.rules if rule.name not in self.definitions.absent]
        return for_panel(rules, self.spellings.match(markers_in(rules), self.markers), unstained or ())

    def checks(self, manual: set[str], unstained: set[str]) -> Gating:
        """Return what a name must meet: a person's rules, and their thresholds for what a type always has."""
        rules = self.own_rules(unstained)
        if self.definitions.profiles and manual:
            ruled = {rule.name for rule in rules}
            for name, own in groupby(sorted(self.as_rules(), key=attrgetter("name")), attrgetter("name")):
                needs = [(rule, [m for term in rule.wanted for m in term.markers if m in manual]) for rule in own]
                if name not in ruled and all(markers and not rule.unless_measured for rule, markers in needs):
                    rules += [Rule(rule.parent, name, (Term(tuple(markers), 1),)) for rule, markers in needs]
        return Gating(rules, self.markers)

    def as_rules(self) -> list[Rule]:
        """Say of each type which markers speak for it and against it, for its evidence."""
        if not self.definitions.profiles:
            return self.own_rules()
        table, roles = self._table, self._table.roles_in(self._columns, self.is_state)
        roots = np.array([lineage[0] if lineage else "" for lineage in table.lineages])
        in_root = {root: roles[roots == root].max(axis=0) for root in dict.fromkeys(roots[1:])}

        def measured(names: tuple[str, ...]) -> list[int]:
            return [int(at) for column in table.columns_of(names) for at in np.flatnonzero(self._columns == column)]

        def terms(markers: list[int], level: int) -> list[Term]:
            return [Term((self.markers[marker],), level) for marker in markers]

        telling = []
        for row, is_common in zip(self.definitions.profiles, table.is_common[1:, self._columns], strict=True):
            choices = [measured(row.always), measured(row.often)]
            specific = [[marker for marker in own if not is_common[marker]] for own in choices]
            telling.append(next(filter(None, specific + choices), []))
        firsts = [own[0] for own, row in zip(telling, table.rows[1:], strict=True) if own and not row.parent]
        rules = []
        for row, own in zip(self.definitions.profiles, telling, strict=True):
            foreign = [] if row.parent else [marker for marker in firsts if in_root[row.name][marker] == Role.ABSENT]
            wanted = [Term(tuple(self.markers[marker] for marker in own), 1)] if own else []
            unwanted = terms(list(dict.fromkeys(measured(row.never) + foreign)), -1)
            unmeasured = tuple(marker for marker in row.always[:1] if not measured((marker,)))
            lacking = () if set(measured(row.always)) & set(own) else unmeasured
            supporting = tuple(terms(measured(row.always + row.often), 1))
            rules.append(Rule(row.parent, row.name, (*wanted, *unwanted), supporting, unless_measured=lacking))
        # Rows that the panel has no marker for say nothing beside one that it has.
        shown = {rule.name for rule in rules if not rule.unless_measured}
        return [rule for rule in rules if not rule.unless_measured or rule.name not in shown]
