"""A quadratic approximation to the log likelihood, as in Laplace's method.

    log likelihood at x  ~  linear'x - x'Hx / 2 + constant

No row is in two groups, so H is arrow shaped. It is kept in three parts:

    H = [ dense   cross'         ]
        [ cross   diag(diagonal) ]

The auxiliary outputs' priors are counted in, as they are not normal; and so are any rows that the
prior stands for. The approximation only guides the sampler's proposals. A poor one makes it slower,
and never wrong.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from howsure.arrays import Array
from howsure.bayes.layout import Layout
from howsure.bayes.likelihood import Likelihood
from howsure.bayes.prior import Prior

LEAST_AUXILIARY_CURVATURE = 1.0
"""For each auxiliary output's prior, which spans about a unit of the log, however flat it is
here."""

JITTER = {np.float32: 1e-7, np.float64: 1e-14}
"""As a share of the diagonal: the rounding error, which could make H indefinite."""

LEAST_GROUP_CURVATURE = 1e-9
"""For a group without an outcome, so that it can be divided by."""


class Curvature(NamedTuple):
    dense: Array  # (layout.dense, layout.dense)
    cross: Array  # (group effects, layout.dense)
    diagonal: Array  # (group effects,)
    linear: Array  # (size,)

    def toward(self, other: Curvature, share: float) -> Curvature:
        """A weighted mean, in which `other` has this share."""
        pairs = zip(self, other, strict=True)
        return Curvature(*((1 - share) * own + share * theirs for own, theirs in pairs))

    def with_noise_times(self, factor: float, layout: Layout) -> Curvature:
        """If the noise's sd were multiplied by `factor`.

        The information about a location goes as 1 / sd**2. That about the auxiliary outputs stays.
        """
        root = np.full(layout.size, 1 / factor)
        root[layout.auxiliary] = 1
        of_dense = root[: layout.dense]
        return Curvature(
            dense=self.dense * np.outer(of_dense, of_dense),
            cross=self.cross * (of_dense / factor),
            diagonal=self.diagonal / factor**2,
            linear=self.linear * root**2,
        )


def curvature_at(
    position: Array, location: Array, likelihood: Likelihood, prior: Prior, separately: bool
) -> Curvature:
    """The expansion about `position`. `separately` leaves out the terms that join two outputs."""
    layout = likelihood.layout
    information = likelihood.information(position, location)
    if separately:
        information *= np.eye(len(information))[..., None]

    terms_of_output = likelihood.terms_of_outputs
    dense = dense_part(terms_of_output, information)
    of_priors = np.maximum(prior.auxiliary_curvature(position), LEAST_AUXILIARY_CURVATURE)
    dense[layout.auxiliary, layout.auxiliary] += np.diag(of_priors)
    cross, diagonal = group_parts(terms_of_output, information, likelihood)
    dense = _positive_definite(dense, cross, diagonal)
    dense += JITTER[location.dtype.type] * np.diag(dense.diagonal())

    # The approximation's gradient, linear - H x, is to be the true one at `position`.
    gradient = likelihood.gradient(position, location)
    gradient[layout.auxiliary] += prior.auxiliary_gradient(position)
    if prior.other_rows:
        dense, gradient = (
            dense + prior.other_rows.curvature,
            gradient + prior.other_rows.gradient(position),
        )
    top, effects = position[: layout.dense], position[layout.dense :]
    h_times_position = np.append(dense @ top + effects @ cross, cross @ top + diagonal * effects)
    return Curvature(dense, cross, diagonal, h_times_position + gradient)


def dense_part(terms_of_output: list[Array], information: Array) -> Array:
    """Block (a, b) is X[a] diag(information[a, b]) X[b]'."""
    count = len(terms_of_output)
    blocks: dict[tuple[int, int], Array] = {}
    for a, left in enumerate(terms_of_output):
        for b, right in enumerate(terms_of_output[: a + 1]):
            blocks[a, b] = (left * information[a, b]) @ right.T
            blocks[b, a] = blocks[a, b].T
    dense = np.block([[blocks[a, b] for b in range(count)] for a in range(count)]).astype(float)
    return np.asarray((dense + dense.T) / 2)


def group_parts(
    terms_of_output: list[Array], information: Array, likelihood: Likelihood
) -> tuple[Array, Array]:
    """`cross` and `diagonal`: the same sums, over each group's own rows."""
    groups, layout = likelihood.groups, likelihood.layout
    if groups is None:
        return np.zeros((0, layout.dense)), np.zeros(0)
    cross, diagonal = [], []
    group_terms = likelihood.matrix[groups.places].astype(information.dtype)
    for of_location, term in product(information[: layout.locations], group_terms):
        pairs = zip(terms_of_output, of_location * term, strict=True)
        cross.append([groups.by_group((terms * weights).T) for terms, weights in pairs])
        # A group's effects on several classes or terms are related, which a diagonal cannot hold.
        # The sum of a row's absolute values bounds that (Gershgorin's theorem).
        of_classes = np.abs(of_location[: layout.locations]).sum(axis=0)
        diagonal.append(np.abs(groups.by_group((of_classes * term * group_terms).T)).sum(axis=1))
    return np.block(cross), np.concatenate(diagonal) + LEAST_GROUP_CURVATURE


def _positive_definite(dense: Array, cross: Array, diagonal: Array) -> Array:
    """`dense`, changed so that H is positive definite.

    H is so when the Schur complement of its diagonal is. Away from the mode that may have negative
    eigenvalues, which are replaced by their absolute values.
    """
    through_groups = cross.T @ (cross / diagonal[:, None])
    if dpotrf(dense - through_groups)[1] == 0:  # it is so already, which is far quicker to see
        return dense
    return np.asarray(with_absolute_eigenvalues(dense - through_groups) + through_groups)


def with_absolute_eigenvalues(curvature: Array) -> Array:
    """A likelihood need not be concave everywhere (Nocedal and Wright 2006, section 3.4)."""
    eigenvalues, vectors = np.linalg.eigh(curvature)
    return np.asarray((vectors * np.abs(eigenvalues)) @ vectors.T)
