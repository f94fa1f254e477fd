"""How a site, a well or a person differs from the rest, under each draw.

A group has an effect on each *group term*: the constant 1, and each standardised input whose slope
varies by group. A row's location gains

    sum over group terms k of effect[k] * term[k]

A priori the effects are independent and normal, with an sd for each term (Laird and Ware 1982).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import TINY, Array
from howsure.columns import Column
from howsure.prediction.block import normal_deviates


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """
    Attributes:
        known: (locations, group terms, groups, draws), for the groups whose labels are kept.
        sd: (locations, group terms, draws), between groups.
        information: (locations, groups, group terms, group terms): what each known group's rows
            have added to the precision of its effects.
        slopes: by its place among the schema's columns, each input whose slope varies.
        shuffles: a new group's deviates. Models of format 1 only rotate them, so that two of their
            groups may get the same.
    """

    known: Array
    sd: Array
    information: Array
    slopes: dict[int, Column]
    shuffles: bool = True

    @classmethod
    def of_draws(cls, known: Array, sd: Array, slopes: dict[int, Column]) -> Self:
        """The information is estimated from the draws' covariance.

        What all the groups share is taken out first, as that is only doubt about the intercept.
        """
        _, terms, groups, draws = known.shape
        own = known - known.mean(axis=3, keepdims=True)
        own = (own - own.sum(axis=2, keepdims=True) / max(groups, 1)).swapaxes(1, 2)
        covariances = own @ own.mT / (draws * (1 - 1 / max(groups, 2)))
        of_prior = np.eye(terms) / (np.square(sd).mean(axis=2) + TINY)[:, None, None]
        gains, axes = np.linalg.eigh(np.linalg.pinv(covariances, hermitian=True) - of_prior)
        return cls(known, sd, (axes * np.maximum(gains, 0)[..., None, :]) @ axes.mT, slopes)

    @classmethod
    def of_new_groups(cls, sd: Array) -> Self:
        """With intercepts alone, and no known group. `sd` is (locations, draws)."""
        locations, draws = sd.shape
        known = np.zeros((locations, 1, 0, draws), np.float32)
        return cls(known, sd[:, None], np.zeros((locations, 0, 1, 1)), {})

    @property
    def count(self) -> int:
        """Of the known groups."""
        return int(self.known.shape[2])

    @property
    def draws(self) -> int:
        return int(self.sd.shape[-1])

    def terms(self, values: Array) -> Array:
        """(group terms, rows), from a table's cells. A blank gives 0."""
        of_slopes = [column.encode(values[place]) for place, column in self.slopes.items()]
        return np.vstack([np.ones(values.shape[1]), *of_slopes])

    def shifts(self, groups: Array, terms: Array) -> Array:
        """(locations, rows, draws): the sum above."""
        return np.asarray(np.einsum("lkrd,kr->lrd", self.of(groups), terms))

    def of(self, groups: Array) -> Array:
        """(locations, group terms, rows, draws). Each of `groups` is a known group's place; a
        negative number, made from its label, for a new group; or NaN for a blank, which gets 0."""
        locations, terms, draws = self.sd.shape
        effects = np.zeros((locations, terms, len(groups), draws))
        is_known, is_new = groups >= 0, groups < 0
        effects[:, :, is_known] = self.known[:, :, groups[is_known].astype(int)]
        # A new group's effect is normal. Every one reads the same normal deviates, in an order that
        # its label sets. So its rows agree with each other, and with any other batch.
        labels, label_of_row = np.unique(-groups[is_new].astype(int), return_inverse=True)
        rotated = (labels[:, None] + np.arange(draws)) % draws
        places = (np.argsort(_scrambled(labels, draws)) if self.shuffles else rotated)[label_of_row]
        deviates = normal_deviates(locations * terms, draws).reshape(self.sd.shape)
        effects[:, :, is_new] = deviates[:, :, places] * self.sd[:, :, None]
        return effects

    def with_new(self, groups: Array) -> Self:
        """In which these new groups are known, though nothing has been learned of them yet."""
        locations, terms, _ = self.sd.shape
        nothing = np.zeros((locations, len(groups), terms, terms))
        return replace(
            self,
            known=np.concatenate([self.known, self.of(groups)], axis=2, dtype=np.float32),
            information=np.concatenate([self.information, nothing], axis=1),
        )

    def without_known(self) -> Self:
        return replace(self, known=self.known[:, :, :0], information=self.information[:, :0])

    def times(self, factor: Array) -> Self:
        """`factor` is a `Rescaling`'s slope."""
        by_draw = np.atleast_2d(factor).T[:, None]  # (locations or 1, 1, draws or 1)
        return replace(
            self,
            known=(self.known * by_draw[:, None]).astype(np.float32),
            sd=self.sd * by_draw,
            information=self.information / np.square(by_draw).mean(axis=2)[..., None, None],
        )

    def mean(self) -> Self:
        """The posterior mean, as a single draw."""
        known, sd = (own.mean(axis=-1, keepdims=True) for own in (self.known, self.sd))
        return replace(self, known=known, sd=sd)


def _scrambled(labels: Array, count: int) -> Array:
    """(labels, count): numbers that look random, and depend on the label alone."""
    keys = labels.astype(np.uint64)[:, None] * np.uint64(count) + np.arange(count, dtype=np.uint64)
    return np.asarray(pd.util.hash_array(keys.ravel()).reshape(keys.shape))
