"""From linear predictors and auxiliary draws, to the outputs that a prediction takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Array, stack_last
from howsure.bayes.coefficients import Coefficients
from howsure.bayes.problem import Problem
from howsure.bayes.spread import limited
from howsure.bayes.warp_errors import WarpErrors
from howsure.columns import Classes, Targets
from howsure.families import Family, WarpedFamily


def for_prediction(
    problem: Problem, sampled: Coefficients, outcome: Classes | Targets
) -> tuple[Family, Coefficients, WarpErrors | None]:
    """The sampler's draws, in the user's units; or on a latent scale, if they learned one."""
    family = problem.family
    if not isinstance(family, WarpedFamily):
        return family, sampled.rescaled(family, problem.units), None
    outputs = family.split_apart(np.zeros(1), sampled.auxiliary.T)
    edges = np.array(outcome.scales[0].bounds.edges)
    latent = replace(sampled, auxiliary=family.log_sigma(outputs)[None])
    return family.latent, latent, WarpErrors(family, family.weights(outputs[-1]), edges)


def packed(
    predictors: Sequence[Array] | Array, coefficients: Coefficients, warp_errors: WarpErrors | None
) -> Array:
    """From (predictors, ..., draws) to (..., draws, size)."""
    if not len(coefficients.auxiliary):
        by_location = predictors[0][None] if len(predictors) == 1 else np.asarray(predictors)
        return np.moveaxis(by_location, 0, -1)
    if coefficients.spread is None and warp_errors is None:
        return stack_last([*predictors, *coefficients.auxiliary])

    # Both are for a family with just a location and a width.
    location, (log_sigma,) = predictors[0], coefficients.auxiliary
    if coefficients.spread is not None:
        log_sigma = log_sigma + limited(predictors[1])
    if warp_errors is not None:
        location, log_sigma = warp_errors.on_common_scale(location, log_sigma)
    return stack_last([location, log_sigma])
