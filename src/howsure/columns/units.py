"""Units of measurement: which spellings are the same unit, and which units convert."""

import re
import unicodedata

FOOT, POUND = 0.3048, 0.45359237  # in metres and kilograms, by definition
PSI = 6894.757  # in pascals
YEAR = 365.25 * 86_400  # in seconds

SIZES: dict[str, dict[str, float]] = {
    "share": {
        "v/v frac fraction dec decp decimal m3/m3 ft3/ft3 cfcf": 1,
        "% percent pct pu p.u.": 0.01,
        "ppm": 1e-6,
    },
    "length": {
        "m metre metres meter meters": 1,
        "km": 1000,
        "cm": 0.01,
        "mm": 0.001,
        "ft f feet foot": FOOT,
        "in inch inches": FOOT / 12,
    },
    "mass": {"kg kgs": 1, "g": 1e-3, "mg": 1e-6, "ug mcg": 1e-9, "lb lbs": POUND},
    "volume": {"l": 1, "dl": 0.1, "ml": 1e-3},
    "time": {
        "s sec secs second seconds": 1,
        "ms": 1e-3,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "day days": 86_400,
        "wk week weeks": 7 * 86_400,
        "mo month months": YEAR / 12,
        "y yr yrs year years": YEAR,
    },
    "density": {
        "g/cm3 g/cc g/c3 gm/cc g/ml": 1000,
        "kg/m3 k/m3 g/l mg/ml": 1,
        "g/dl": 10,
        "mg/dl": 1e-2,
        "mg/l ug/ml": 1e-3,
        "ug/l ng/ml": 1e-6,
    },
    "molarity": {"mol/l": 1, "mmol/l": 1e-3, "umol/l": 1e-6, "nmol/l": 1e-9},
    "speed": {"m/s": 1, "km/s": 1000, "ft/s f/s": FOOT},
    "slowness": {"us/m usec/m": 1, "us/ft us/f usec/ft uspf": 1 / FOOT},
    "pressure": {
        "pa": 1,
        "millipascal": 1e-3,
        "kpa": 1e3,
        "mpa": 1e6,
        "bar": 1e5,
        "psi": PSI,
        "mmhg": 133.322,
    },
    "resistivity": {"ohm.m ohmm ohm-m ohm*m": 1},
    "gamma ray": {"api gapi": 1},
    "permeability": {"md": 1, "darcy": 1000},
    "angle": {"° deg degree degrees": 1},
    "activity": {"u/l iu/l": 1},
    "flow": {"ml/min": 1},
    "molar share": {"mmol/mol": 1},
    "body mass index": {"kg/m2": 1},
    "rate": {"bpm /min": 1},
    # Temperatures differ by more than a factor, and currencies by no fixed one.
    "celsius": {"°c degc": 1},
    "fahrenheit": {"°f degf": 1},
    "dollars": {"$ us$ usd": 1},
    "euros": {"€ eur": 1},
    "pounds": {"£ gbp": 1},
}
"""For each kind of quantity, the spellings of each unit, and its size."""

UNITS = {
    spelling: (quantity, size)
    for quantity, sizes in SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
CASED = {"mPa": "millipascal", "Mg/m3": "g/cm3", "mM": "mmol/l", "D": "darcy", "d": "day"}
"""These mean something else in another letter case. Others do not, as logs write all in
capitals."""


def _spelling(unit: str) -> str:
    text = re.sub(r"[\s^()\[\]]", "", unicodedata.normalize("NFKC", unit))
    return CASED.get(text) or text.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")


def is_known(unit: str) -> bool:
    return _spelling(unit) in UNITS


def factor(given: str, wanted: str) -> float | None:
    """What turns a value in one unit into the other, or None. An unstated unit agrees."""
    if not given or not wanted:
        return 1.0
    given, wanted = _spelling(given), _spelling(wanted)
    given_quantity, given_size = UNITS.get(given, (given.removesuffix("s"), 1))
    wanted_quantity, wanted_size = UNITS.get(wanted, (wanted.removesuffix("s"), 1))
    return given_size / wanted_size if given_quantity == wanted_quantity else None
