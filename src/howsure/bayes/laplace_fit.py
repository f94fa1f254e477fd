"""The posterior as one Gaussian, with the blanks and the groups' effects integrated out.

`curvature` only guides the sampler, so it may take the fills for answers, and bound the groups'
part. This one is reported on, so it may do neither.

A row with blanks counts at the mean of its fills. If these give its location the variance v, and a
complete row would hold the information I about that location, its weight is multiplied by

    1 / (1 + I v)

as in generalised least squares with imputed regressors (Dagenais 1973).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.bayes.chain import Chain
from howsure.bayes.curvature import (
    LEAST_AUXILIARY_CURVATURE,
    dense_part,
    group_parts,
    with_absolute_eigenvalues,
)
from howsure.bayes.likelihood import Likelihood
from howsure.bayes.prior import Scales
from howsure.bayes.tally import Tally

FILLS, MOST_FILLED_CELLS, LEAST_FILLS = 64, 20_000_000, 4
"""The noise in a mean of 64 fills adds 1/64 of a blank's variance to the information."""


@dataclass(frozen=True, eq=False)
class LaplaceFit:
    """An expansion of the log posterior about its mean. Each block has its mean prior variance.

    Attributes:
        precisions: as in `Scales`.
        gradient, covariance: for the position's dense part.
        group_response: (group effects, dense): how their means move with that part.
    """

    position: Array
    precisions: Array
    gradient: Array
    covariance: Array
    group_response: Array

    @classmethod
    def of(cls, chain: Chain, tally: Tally) -> Self:
        likelihood, prior, _ = chain.density
        layout, position, precisions = prior.layout, tally.position, 1 / tally.variances
        likelihood, information = of_answers(chain, position, FILLS)
        terms = likelihood.terms_of_outputs

        curvature = dense_part(terms, information)
        if prior.other_rows:
            curvature += prior.other_rows.curvature
        of_priors = np.maximum(prior.auxiliary_curvature(position), LEAST_AUXILIARY_CURVATURE)
        curvature[layout.auxiliary, layout.auxiliary] += np.diag(of_priors)
        cross, _ = group_parts(terms, information, likelihood)
        response = _group_response(likelihood, information, cross, precisions[layout.dense :])
        curvature = with_absolute_eigenvalues(curvature + cross.T @ response)
        covariance = np.linalg.inv(curvature + prior.penalty * precisions[: layout.dense])

        scales = Scales(chain.state.scales.pooled, chain.state.scales.local, precisions)
        of_dense, of_groups = np.split(
            tally.gradient + prior.gradient(position, scales), [layout.dense]
        )
        return cls(position, precisions, of_dense + of_groups @ response, covariance, response)


def of_answers(chain: Chain, position: Array, most_fills: int) -> tuple[Likelihood, Array]:
    """With the mean fill in each blank; and its information, with such rows discounted."""
    likelihood, blanks = chain.density.likelihood, chain.problem.blanks
    information = likelihood.information(position, likelihood.location(position).astype(float))
    if likelihood.family.has_units:  # a location and a scale are orthogonal, on average
        information *= np.eye(len(information))[..., None]
    if not len(blanks):
        return likelihood, information

    fills = chain.offers(int(np.clip(MOST_FILLED_CELLS // len(blanks), LEAST_FILLS, most_fills)))
    matrix = likelihood.matrix.copy()
    matrix.put(blanks.flat, fills.mean(axis=0))
    coefs, weights = likelihood.layout.coef(position), likelihood.weights
    lost = sum(
        np.abs(information[place, place])
        * blanks.sum_by_row(coef[blanks.term], fills.T).var(axis=1, ddof=1)
        for place, coef in enumerate(coefs)
    ) / np.where(weights > 0, weights, 1)
    return replace(likelihood, matrix=matrix), information / (1 + lost)


def _group_response(
    likelihood: Likelihood, information: Array, cross: Array, precisions: Array
) -> Array:
    """-inverse(D) cross, where D, the group effects' own precision, has a block for each group."""
    groups, layout = likelihood.groups, likelihood.layout
    if groups is None:
        return cross
    size, terms = layout.locations * layout.group_terms, likelihood.matrix[groups.places]
    of_locations = information[: layout.locations, : layout.locations]
    by_row = np.einsum("abr,kr,lr->rakbl", of_locations, terms, terms).reshape(-1, size * size)
    own = groups.by_group(by_row).reshape(-1, size, size)
    own += np.eye(size) * precisions.reshape(size, -1).T[:, None]
    by_group = cross.reshape(size, groups.count, -1).swapaxes(0, 1)
    return np.asarray(-np.linalg.solve(own, by_group).swapaxes(0, 1).reshape(cross.shape))
