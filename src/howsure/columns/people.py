"""Columns that tell who a row is about. No model keeps their values."""

import re

import numpy as np

from howsure.arrays import Array
from howsure.columns.labels import LEAST_ROWS, Label

CROWD_ROWS = 20
"""A label that so many rows share is taken for a site or a kind, and not for a person."""

FEW_ROWS = 10  # the same, in a column that has no other sign of people
MANY_LABELS = 20

PERSON = "patient|subject|subj|participant|respondent|person|client"
PERSON_BEFORE_A_KEY = f"{PERSON}|child|student|member|employee|pat|pt"
KEY = "id|no|nr|num|number|name|code|key"
NAMES_A_PERSON = re.compile(
    rf"(.* )?(({PERSON_BEFORE_A_KEY}) ?({KEY})"
    r"|(first|last|full|given|family|user) ?name|surname|initials|e ?mail address"
    r"|mrn|ssn|seqn|u?subjid|(phone|telephone|mobile|nhs) ?(no|number))"
)
MAY_NAME_A_PERSON = re.compile(
    rf"{PERSON}|who|name|phone|e ?mail|(.* )?(id|uid|pid|sno)|id ({PERSON})"
)
COUNTS_ROWS = re.compile(r"(no|nr|index|row|record|case)( ?(no|nr|number))?|unnamed: \d+")
FULL_NAME = re.compile(r"[^\W\d][\w.'-]*,?( [^\W\d][\w.'-]*){1,2}")


def _words(name: str) -> str:
    """patientID, Patient.Id and patient_id all give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.split(r"[\s_.#-]+", spaced.casefold())).strip()


def names_a_person(name: str) -> bool:
    return bool(NAMES_A_PERSON.fullmatch(_words(name)))


def numbers_identify(name: str, values: Array) -> bool:
    """Whether whole numbers stand for people or rows. It takes the column's name to tell."""
    words = _words(name)
    is_sure = names_a_person(name)
    if not (is_sure or MAY_NAME_A_PERSON.fullmatch(words) or COUNTS_ROWS.fullmatch(words)):
        return False
    different = len(np.unique(values))
    if (values % 1).any() or different <= 2:
        return False
    if COUNTS_ROWS.fullmatch(words):
        return different == len(values) > MANY_LABELS
    return is_sure or (different > FEW_ROWS and len(values) < CROWD_ROWS * different)


def rows_needed(name: str, counts: dict[Label, int]) -> float:
    """How many rows a label of this column needs, before it can be taken for no one's own."""
    if len(counts) <= 2:
        return LEAST_ROWS
    if names_a_person(name):
        return np.inf
    words = _words(name)
    full_names = [
        label for label in map(str, counts) if label.istitle() and FULL_NAME.fullmatch(label)
    ]
    mostly_names = 4 * len(full_names) > 3 * len(counts)
    is_hinted = bool(MAY_NAME_A_PERSON.fullmatch(words))
    if is_hinted and mostly_names and " " not in words and len(counts) > FEW_ROWS:
        return np.inf
    if is_hinted or (mostly_names and len(counts) > LEAST_ROWS):
        typical = CROWD_ROWS
    elif len(counts) > MANY_LABELS:
        typical = FEW_ROWS
    else:
        return LEAST_ROWS
    # If most rows have small labels, these are people, though a few of them have many visits.
    in_small_labels = sum(count for count in counts.values() if count < typical)
    return CROWD_ROWS if 2 * in_small_labels > sum(counts.values()) else LEAST_ROWS
