"""From a table with text and gaps to one of numbers, by rules learned from the training nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Floats, Ints
from graphmetric.estimator.nodes import Nodes, as_nodes
from graphmetric.text import as_label, counted, listed, loosely

MANY_COLUMNS = 64
"""A table of measurements seldom has more columns, and one of words or tags seldom fewer."""

MAX_CODES = 12
"""Enough for the months. Whole numbers with more distinct values are taken for amounts."""

MIN_CATEGORY_SIZE = 2
"""A category of one node says nothing about any pair."""

MIN_PRIVATE_GROUP = 3
"""A private model keeps nothing that rests on fewer nodes: a mean and a spread give away two."""


@dataclass(frozen=True, eq=False)
class Columns:
    """How a table expands: its numbers, then indicators of gaps, of codes and of categories.

    Attributes:
        names: The input columns.
        named: Whether the user gave those names.
        categories: For each text column, the categories that have an indicator.
        fill: For each column of numbers, what stands in for an empty cell.
        flagged: The columns of numbers that had empty cells.
        code_columns: For each indicator of a code, its column of numbers.
        code_values: The code that it indicates.
    """

    names: list[str]
    named: bool
    categories: dict[str, list[str]]
    fill: Floats
    flagged: Ints
    code_columns: Ints
    code_values: Floats

    @classmethod
    def learn(cls, nodes: Nodes, codes: bool, private: bool) -> "Columns":
        """Decide how to expand these nodes' table.

        Args:
            nodes: The training nodes.
            codes: Whether a column of a few whole numbers is read as categories too.
            private: Whether no single node's cell may be kept.
        """
        fewest = MIN_PRIVATE_GROUP if private else MIN_CATEGORY_SIZE
        categories = {name: _common(cells, fewest) for name, cells in nodes.text.items()}
        table = nodes.numbers
        gaps = np.zeros(0) if sparse.issparse(table) else np.isnan(table).any(axis=0)
        places, values = np.reshape(possible_codes(nodes, fewest) if codes else [], (-1, 2)).T
        return cls(
            list(nodes.names),
            nodes.named,
            categories,
            _medians(table, private),
            np.flatnonzero(gaps),
            places.astype(np.int64),
            values,
        )

    def read(self, features: Any) -> Nodes:
        """A user's table, with its columns matched to these."""
        return as_nodes(features, self.names, self.named, self.categories)

    def expand(self, nodes: Nodes) -> Any:
        """The table as an array or a CSR matrix with no gaps."""
        table = nodes.numbers
        parts = [
            np.isnan(dense_columns(table, self.flagged)),
            dense_columns(table, self.code_columns) == self.code_values,
            *(
                one_hot(_places(nodes.text[name], kept), len(kept))
                for name, kept in self.categories.items()
            ),
        ]
        if not sparse.issparse(table) and (gaps := np.isnan(table)).any():
            table = np.where(gaps, self.fill, table)
        if not any(part.shape[1] for part in parts):
            return table
        return sparse.hstack(
            [sparse.csr_array(part) for part in (table, *parts)], "csr", np.float64
        )

    def expanded(self) -> list[tuple[str, str]]:
        """For each expanded column, the input column that it comes from, and its own name."""
        numbers = [name for name in self.names if name not in self.categories]
        codes = zip(self.code_columns, self.code_values, strict=True)
        return [
            *((name, name) for name in numbers),
            *((numbers[place], f"{numbers[place]} is empty") for place in self.flagged),
            *((numbers[place], f"{numbers[place]}={as_label(code)}") for place, code in codes),
            *((name, f"{name}={one}") for name, kept in self.categories.items() for one in kept),
        ]

    def notes(self) -> list[str]:
        """What was decided about the columns, in plain words."""
        notes = [
            f"encoded column {name!r} as {counted(len(kept), 'indicator')}: {listed(kept)}"
            if kept
            else f"left out column {name!r}: it is text, and too few nodes share any value"
            for name, kept in self.categories.items()
        ]
        for name, kept in self.categories.items():
            if alike := next((some for some in _spellings(kept).values() if len(some) > 1), None):
                notes.append(f"in column {name!r}, {listed(alike)} are different categories")
        expanded = self.expanded()
        if coded := [expanded[place][0] for place in np.unique(self.code_columns)]:
            notes.append(f"read as categories too, which predicts better: {listed(coded)}")
        return notes

    def notes_on(self, nodes: Nodes) -> list[str]:
        """What expanding does to these nodes' gaps and rare categories. It quotes their cells."""
        notes = []
        if not sparse.issparse(nodes.numbers) and (gaps := np.isnan(nodes.numbers).sum(0)).any():
            names = [name for name, count in zip(nodes.number_names, gaps, strict=True) if count]
            notes.append(
                f"filled {counted(gaps.sum(), 'empty cell')} of {listed(names)} "
                "with the training nodes' median"
            )
        for name, kept in self.categories.items():
            cells, places = nodes.text[name], _places(nodes.text[name], kept)
            others, inexact = cells[places < 0], (places >= 0) & ~pd.Index(cells).isin(kept)
            if inexact.any():
                typed, meant = (
                    pd.unique(cells[inexact]),
                    [kept[p] for p in pd.unique(places[inexact])],
                )
                notes.append(f"in column {name!r}, read {listed(typed)} as {listed(meant)}")
            if kept and len(others):
                notes.append(
                    f"column {name!r} counts for no category in {counted(len(others), 'row')}, as "
                    f"too few training nodes had {listed(pd.unique(others))}"
                )
        return notes


def possible_codes(nodes: Nodes, fewest: int = MIN_CATEGORY_SIZE) -> list[tuple[int, float]]:
    """Each column and value of a narrow table that may be a code, as 1, 2 and 3 are for offices."""
    if nodes.numbers.shape[1] > MANY_COLUMNS:
        return []
    found = []
    for place, cells in enumerate(
        dense_columns(nodes.numbers, np.arange(nodes.numbers.shape[1])).T
    ):
        values = np.unique(cells[~np.isnan(cells)])
        if 2 < len(values) <= MAX_CODES and (values % 1 == 0).all():
            found += [(place, value) for value in _common(cells, fewest)]
    return found


def dense_columns(table: Any, columns: Ints) -> Floats:
    """Some columns of an array or a sparse matrix, as an array."""
    every = np.array_equal(columns, np.arange(table.shape[1]))
    chosen = table if every else table[:, columns]
    return np.ascontiguousarray(chosen.toarray() if sparse.issparse(chosen) else chosen)


def one_hot(places: Ints, width: int) -> Any:
    """A sparse row for each place, with a 1 there. A place of −1 gives a row of zeros."""
    rows = np.flatnonzero(places >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, places[rows])), (len(places), width))


def _trimmed_mean(cells: Any) -> float:
    """The mean of the middle fifth of the cells, as a median is one node's cell. 0 if too few."""
    ordered = np.sort(cells[~np.isnan(cells)])
    cut = min(2 * len(ordered) // 5, (len(ordered) - MIN_PRIVATE_GROUP) // 2)
    return float(ordered[cut : len(ordered) - cut].mean()) if cut >= 0 else 0.0


def _common(cells: Any, fewest: int) -> list[Any]:
    sizes = pd.Series(cells).value_counts()
    return sorted(sizes.index[sizes >= fewest])


def _medians(table: Any, private: bool) -> Floats:
    """Each column's median, or 0 if it is empty. Columns that are mostly 0 are not looked at."""
    medians = np.zeros(table.shape[1])
    full = np.flatnonzero(2 * (table != 0).sum(axis=0) >= table.shape[0])
    cells = pd.DataFrame(dense_columns(table, full))
    medians[full] = (cells.apply(_trimmed_mean) if private else cells.median()).fillna(0)
    return medians


def _places(cells: Any, categories: list[str]) -> Ints:
    """Each cell's category, or −1. A stray spelling, such as "Red", joins the only one like it."""
    alike = _spellings(categories)
    places = {category: place for place, category in enumerate(categories)}
    codes, values = pd.factorize(cells)
    meant = ([value] if value in places else alike.get(loosely(value), []) for value in values)
    return np.array([places[one[0]] if len(one) == 1 else -1 for one in meant], np.int64)[codes]


def _spellings(categories: list[str]) -> dict[str, list[str]]:
    alike: dict[str, list[str]] = {}
    for category in categories:
        alike.setdefault(loosely(category), []).append(category)
    return alike
