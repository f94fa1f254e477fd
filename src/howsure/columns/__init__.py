"""From a user's table to numbers: what each column is, and how its cells are read."""

from howsure.columns.category import Category
from howsure.columns.censoring import Censoring, censored
from howsure.columns.codebook import Codebook
from howsure.columns.curves import SplineBasis
from howsure.columns.finding_skips import find_skips
from howsure.columns.groups import Groups, numbered
from howsure.columns.number import Number
from howsure.columns.outcome import Classes, Targets, as_outcome, has_outcome
from howsure.columns.ranks import RankBasis
from howsure.columns.schema import Cells, Column, Schema, names_in
from howsure.columns.table import as_table
from howsure.columns.ticks import Ticks
from howsure.columns.weights import as_weights

__all__ = [
    "Category",
    "Cells",
    "Censoring",
    "Classes",
    "Codebook",
    "Column",
    "Groups",
    "Number",
    "RankBasis",
    "Schema",
    "SplineBasis",
    "Targets",
    "Ticks",
    "as_outcome",
    "as_table",
    "as_weights",
    "censored",
    "find_skips",
    "has_outcome",
    "names_in",
    "numbered",
]
