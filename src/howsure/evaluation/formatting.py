"""Scores' names and figures, as people read them."""

import math

import numpy as np

TITLES = {
    "log_loss": "Log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "nll": "NLL",
    "crps": "CRPS",
    "rmse": "RMSE",
    "mae": "MAE",
    "coverage": "Coverage of the 90% interval",
    "coverage_low": "Coverage, lowest third of predictions",
    "coverage_high": "Coverage, highest third of predictions",
    "width": "Width of the 90% interval",
    "pit_bias": "PIT bias (0 is right)",
    "pit_spread": "PIT spread (1 is right)",
    "calibration_slope": "Calibration slope (1 is right)",
    "calibration_intercept": "Calibration intercept (0 is right)",
    "confidence": "Chance given to the likeliest class",
    "accuracy": "How often that class was right",
    "r_hat": "R-hat",
    "ess": "ESS",
    "sd": "SD",
}
TITLES |= {
    f"{name}_{level}": f"{name.title()} of the {level}% interval"
    for name in ("coverage", "width")
    for level in (50, 80, 95)
}


def title(name: object) -> str:
    text = str(name).replace("_", " ")
    return TITLES.get(str(name), text[:1].upper() + text[1:])


def figure(value: object) -> str:
    """A number to two to four figures."""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if math.isnan(value):
        return ""
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) < 1e9 else f"{value:.3g}"
    if 0.01 <= abs(value) < 10 or value == 0:
        return f"{value:.3f}"
    if abs(value) < 1e-6:
        return f"{value:.2g}"
    return f"{value:.{max(0, (1 if abs(value) < 1 else 2) - math.floor(math.log10(abs(value))))}f}"


def ratio(value: float) -> str:
    """One unit of an input that spans far less can have an absurd ratio. Its log has the digits."""
    return "<0.001" if value < 0.001 else ">1,000" if value > 1000 else figure(float(value))


def plain(value: float) -> str:
    """With all its digits, and no exponent."""
    whole, point, fraction = np.format_float_positional(abs(value), 12, trim="-").partition(".")
    return f"{'-' * int(value < 0)}{int(whole):,}{point}{fraction}"
