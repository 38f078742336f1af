"""Profiles of types: the markers that each has always, often or sometimes. It lacks the others that any type lists."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .tree import ROOT, Lineage, branches
from .vocabulary import Spellings


class Role(IntEnum):
    """What a profile says of a marker."""

    ABSENT = 0
    SOMETIMES = 1
    OFTEN = 2
    ALWAYS = 3
    UNKNOWN = 4


ABUNDANCES = {
    "main": (0.55, 0.3),
    "common": (0.9, 0.08),
    "some": (0.75, 0.03),
    "few": (0.65, 0.01),
    "rare": (0.25, 0.005),
    "local": (0.06, 0.1),
    "": (0.0, 0.0),
}
"""For each word, the chance that a table holds the type, and its usual share of the cells if it does."""

MOUSE, HUMAN = "mouse", "human"
MOUSE_MARKERS = "B220 Ly6C Ly6G Gr-1 NK1.1 F4/80 Siglec-F Siglec-H Ter119 Sca-1 CD16/32 CD90.2 CD301b CD200R3".split()
# A panel with one of those may still hold human cells, as those of a graft.
_HUMAN_AMONG_MOUSE = 0.1
# A marker says little for a type if this many lineages have it as surely, as with CD45.
_MANY_LINEAGES = 6


class Profile(NamedTuple):
    """A row of the table. It takes from its parent's first row whatever it does not list itself."""

    name: str
    parent: str = ROOT
    species: str = ""
    always: tuple[str, ...] = ()
    often: tuple[str, ...] = ()
    sometimes: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    in_tissue: str = "some"
    in_suspension: str = "some"


class Candidates(NamedTuple):
    """The profiles that a panel can show. The first stands for the cells that fit no other, and has no lineage."""

    lineages: list[Lineage]
    roles: np.ndarray
    """Candidates x markers."""
    shares: np.ndarray
    """The expected share of cells, as candidates x (tissue, suspension)."""
    of_rows: np.ndarray
    """The candidate that stands for each row of the table."""
    grounds: np.ndarray
    """Candidates x depths x markers: those that set each type of a lineage apart from its parent."""

    def resting_on(self, is_stained: np.ndarray) -> Candidates:
        """Count a type as its parent unless some marker sets it apart.

        That of a subtype must be positive in some cells, since a failed stain proves no absence. It counts for the
        whole lineage too.
        """
        is_shown = (self.grounds & is_stained).any(axis=2)
        roots = branches(self.lineages, 1)
        is_shown[:, 0] = np.isin(roots, roots[self.grounds[:, 0].any(axis=1) | is_shown.any(axis=1)])
        depths = (is_shown * np.arange(1, is_shown.shape[1] + 1)).max(axis=1)
        return self._replace(lineages=[own[:depth] for own, depth in zip(self.lineages, depths, strict=True)])

    def roles_of(self, lineage: Lineage) -> np.ndarray:
        """Return the roles on which a type's profiles agree. Of unclear cells nothing is known."""
        roles = self.roles[[own == lineage for own in self.lineages]]
        return np.where((roles == roles[0]).all(axis=0) & bool(lineage), roles[0], Role.UNKNOWN)


class ProfileTable:
    """Profiles as arrays of rows x listed markers. Row 0 stands for the cells that fit no profile."""

    def __init__(self, profiles: Sequence[Profile], spellings: Spellings) -> None:
        self.rows = [Profile("", in_tissue="common", in_suspension="some"), *profiles]
        self._identity = spellings.identity
        listed = (marker for row in profiles for marker in (*row.always, *row.often, *row.sometimes, *row.never))
        self.columns = {key: column for column, key in enumerate(dict.fromkeys(map(self._identity, listed)))}
        first_rows = {row.name: number for number, row in reversed(list(enumerate(self.rows)))}
        self._parents = [first_rows[row.parent] for row in self.rows]
        self.lineages = [self._lineage(number) for number in range(len(self.rows))]
        self._from_root = sorted(range(1, len(self.rows)), key=lambda number: len(self.lineages[number]))
        self.abundances = np.array([[ABUNDANCES[row.in_tissue], ABUNDANCES[row.in_suspension]] for row in self.rows])
        self.species = np.array([row.species for row in self.rows])
        self.is_mouse_marker = np.isin(list(self.columns), list(map(self._identity, MOUSE_MARKERS)))

        # The last column is for markers that no row lists.
        self.roles = np.full((len(self.rows), len(self.columns) + 1), Role.UNKNOWN, np.int8)
        self._is_own = np.zeros(self.roles.shape, bool)
        for number in self._from_root:
            row, inherited = self.rows[number], self.roles[self._parents[number]]
            always, often, sometimes, never = map(self.columns_of, (row.always, row.often, row.sometimes, row.never))
            self.roles[number] = inherited
            for role, columns in enumerate((never, sometimes, often, always)):
                self.roles[number, columns] = role
            self._is_own[number, [*always, *never, *often[inherited[often] == Role.UNKNOWN]]] = True
        sureness, roots = np.where(self.roles == Role.UNKNOWN, Role.ABSENT, self.roles), branches(self.lineages, 1)
        in_lineages = np.array([sureness[roots == root].max(axis=0) for root in np.unique(roots)])
        self.is_common = (sureness > Role.ABSENT) & ((in_lineages >= sureness[:, None]).sum(axis=1) >= _MANY_LINEAGES)
        # A person's type may rest on nothing else.
        self.is_common &= (self._is_own & ~self.is_common).any(axis=1, keepdims=True)

    def _lineage(self, number: int) -> Lineage:
        return (*self._lineage(self._parents[number]), self.rows[number].name) if number else ()

    def columns_of(self, markers: Sequence[str]) -> np.ndarray:
        """Return each marker's column, or -1."""
        return np.array([self.columns.get(self._identity(marker), -1) for marker in markers], np.intp)

    def roles_in(self, columns: np.ndarray, is_state: np.ndarray) -> np.ndarray:
        """Return rows x markers. Any type may have a marker of state, or one that no row lists."""
        roles = self.roles[:, columns]
        return np.where((roles == Role.UNKNOWN) & (columns >= 0) & ~is_state, Role.ABSENT, roles).astype(np.int8)

    def for_panel(self, columns: np.ndarray, is_state: np.ndarray, absent: Collection[str] = ()) -> Candidates:
        """Keep the rows that one of these markers sets apart from their parent. The others count as that parent."""
        is_mouse = self.is_mouse_marker[columns[columns >= 0]].any()
        weights = np.select(
            [self.species == MOUSE, self.species == HUMAN], [is_mouse, _HUMAN_AMONG_MOUSE if is_mouse else 1], 1.0
        )
        weights[[not set(absent).isdisjoint(lineage) for lineage in self.lineages]] = 0
        # A state is no type, unless a row rests on nothing else.
        own = self._is_own[:, columns]
        is_only_state = (own & is_state).sum(axis=1) == self._is_own.sum(axis=1)
        own &= ~is_state | is_only_state[:, None]
        homes = np.zeros(len(self.rows), np.intp)
        grounds = np.zeros((len(self.rows), max(map(len, self.lineages)), len(columns)), bool)
        for number in self._from_root:
            parent = self._parents[number]
            homes[number] = number if own[number].any() and weights[number] else homes[parent]
            grounds[number] = grounds[parent]
            grounds[number, len(self.lineages[parent])] = own[number] & ~self.is_common[number, columns]
        shares = np.zeros((len(self.rows), 2))
        np.add.at(shares, homes, self.abundances.prod(axis=2) * weights[:, None])
        is_kept = shares.any(axis=1)
        return Candidates(
            [self.lineages[row] for row in np.flatnonzero(is_kept)],
            self.roles_in(columns, is_state)[is_kept],
            shares[is_kept],
            np.where(is_kept, np.cumsum(is_kept) - 1, 0)[homes],
            grounds[is_kept],
        )
