"""People are left out of a model, and places and kinds are not."""

import numpy as np
import pandas as pd
import pytest

import howsure

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def words(count, seed):
    letters = np.random.default_rng(seed).choice(list("bcdfghklmnprstvz"), (count, 3))
    return [f"{a}a{b}o{c}i".title() for a, b, c in letters]


def names(count):
    return [f"{first} {last}" for first, last in zip(words(count, 0), words(count, 1), strict=True)]


def fitted(name, labels, rows, **settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: np.repeat(labels, rows), "x": rng.normal(size=len(labels) * rows)})
    return howsure.BayesianRegressor(chains=1, draws=10, smooth=False, **settings).fit(
        X, rng.normal(size=len(X))
    )


@pytest.mark.parametrize("as_group", [False, True])
@pytest.mark.parametrize(
    "name, labels, rows",
    [
        ("Pt", [own.upper().replace(" ", ", ") for own in names(18)], 6),
        ("child", words(18, 0), 6),
        ("RecipientEmail", [f"{own}@example.org" for own in words(18, 0)], 24),
        ("resident", [own.upper() for own in names(54)], 12),
        ("pseudonym", [f"QX-{n:04}" for n in range(60)], 12),
        ("Name of patient", names(18), 24),
        ("patient_name_2", names(18), 24),
        ("record_id", [f"site1-{n:03}" for n in range(30)], 28),
        ("study_number", list(range(7_654_321, 7_654_381)), 12),
        ("patient_name", names(2), 30),
        ("patient", names(4), 30),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_no_person_is_in_the_saved_file(name, labels, rows, as_group, tmp_path):
    model = fitted(name, labels, rows, group=name if as_group else None)
    model.save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert model.terms_ == ["x"]
    assert not [label for label in labels if str(label).encode() in saved]


@pytest.mark.parametrize(
    "name, labels, rows",
    [
        (
            "q1",
            [
                f"{a} {b}"
                for a in ("Strongly", "Somewhat", "Slightly")
                for b in ("Agree", "Disagree")
            ],
            18,
        ),
        ("unit", [f"Ward {letter}" for letter in "ABCDEFGH"], 15),
        ("zone", [f"{own} Fm." for own in words(7, 0)], 18),
        ("WHO", ["I", "II", "III", "IV"], 18),
        ("subject", ["maths", "art", "music", "history"], 18),
        ("site_id", [f"S{n:02}" for n in range(25)], 8),
        ("state", words(48, 0), 7),
        ("party", ["NAT", "LAB", "GRN"], 18),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_places_and_kinds_keep_every_level(name, labels, rows):
    assert len(fitted(name, labels, rows).terms_) == len(labels)  # less the first, and with x


def test_an_order_of_birth_is_a_number():
    assert fitted("child_no", [1, 2, 3, 4], 100).terms_ == ["child_no", "x"]
