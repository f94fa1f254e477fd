"""Columns that tell who a row is about. No model keeps their values.

No pattern in the rows alone tells 48 states from 48 patients. So three signs are weighed: what the
column is called, what its labels look like, and how many rows each label has.
"""

import re
from collections import Counter
from enum import Enum, auto

import numpy as np

from howsure.arrays import Array
from howsure.columns.labels import LEAST_ROWS, Label, is_yes_no

CROWD_ROWS = 20
"""A label that so many rows share is taken for a site or a kind, unless it is plainly a
person's."""

FEW_ROWS = 10
"""The same, in a column of many labels that has no other sign of people."""

FEW_LABELS, MANY_LABELS = 10, 20
"""A study has more people than the first. A list of answers is seldom longer than the second."""

LEAST_PERSONAL_NUMBER = 100
"""A few smaller numbers, such as the order of birth in `child_no`, tell nobody's identity."""

MOST = 0.75  # of the labels, for the column to look as they do
MOST_SHARED_WORD = 1 / 3
"""A few labels that keep repeating a word, such as "Strongly Agree" or "Ward A", are no names. Many
may be, as a large family's are."""

PERSON = "patient|subject|subj|participant|respondent|person|client"
ROLE = "child|student|pupil|member|employee|resident|customer|user|donor|mother|pat|pt"
"""These can name a person too, but as often count or measure something."""

KEY = "id|no|nr|num|number|name|code|key"
KINDS = (
    "country|state|province|region|county|district|city|town|site|cent(re|er)|hospital|clinic|ward"
    "|school|team|club|firm|well|field|formation|facies|species|breed|make|model|brand|drug"
    "|diagnosis|occupation|industry|language"
)

EMAIL = re.compile(r"\S+@\S+\.\S+")
FULL_NAME = re.compile(r"[^\W\d][\w.'-]*,?( [^\W\d][\w.'-]*){1,2}")
SERIAL_NUMBER = re.compile(r"(\D*)\d{2,}")


class Called(Enum):
    """What a column's name says that it holds."""

    IDENTITY = auto()  # patient_id, surname
    PERSON = auto()  # patient, record_id
    ROLE = auto()  # child, name
    KIND = auto()  # state, site_id
    KEY = auto()  # id, visit_id
    ROW = auto()  # index, no
    NOTHING = auto()


NAMES = {  # the first that matches
    Called.IDENTITY: rf"(.* )?(({PERSON}|{ROLE}) ?({KEY})|(name|id) (of )?({PERSON}|{ROLE})"
    r"|(first|last|full|given|family) ?name|surname|initials|e ?mail address"
    r"|mrn|ssn|seqn|u?subjid|(phone|telephone|mobile|nhs) ?(no|number))( ?\d+)?",
    Called.PERSON: rf"{PERSON}|(record|study|case) ?id|study ?(no|nr|number)",
    Called.ROLE: rf"{ROLE}|name",
    Called.KIND: rf"(.* )?({KINDS})( ({KEY}))?",
    Called.KEY: r"who|phone|(.* )?(id|uid|pid|sno)",
    Called.ROW: r"(no|nr|index|row|record|case)( ?(no|nr|number))?|unnamed: \d+",
}


def called(name: str) -> Called:
    """patientID, Patient.Id and patient_id are all the same name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = " ".join(re.split(r"[\s_.#-]+", spaced.casefold())).strip()
    matches = (kind for kind, pattern in NAMES.items() if re.fullmatch(pattern, words))
    return next(matches, Called.NOTHING)


def names_a_person(name: str) -> bool:
    return called(name) is Called.IDENTITY


def numbers_identify(name: str, values: Array) -> bool:
    """Whether whole numbers stand for people or rows. It takes the column's name to tell."""
    kind = called(name)
    if kind in (Called.ROLE, Called.KIND, Called.NOTHING) or (values % 1).any():
        return False
    different = len(np.unique(values))
    if kind is Called.ROW:
        return different == len(values) > MANY_LABELS
    if kind is Called.KEY:
        return different > FEW_LABELS and len(values) < CROWD_ROWS * different
    is_personal = kind is Called.IDENTITY and values.max() >= LEAST_PERSONAL_NUMBER
    return bool(different > FEW_LABELS or is_personal)


def rows_needed(name: str, counts: dict[Label, int]) -> float:
    """How many rows a label of this column needs, before it can be taken for no one's own."""
    kind, labels = called(name), [str(label).strip() for label in counts]
    is_many, are_names = len(labels) > FEW_LABELS, _look_like_names(labels)
    if is_yes_no(counts) or kind is Called.KIND:
        return LEAST_ROWS
    if kind is Called.IDENTITY or _mostly(EMAIL, labels):
        return np.inf
    if kind in (Called.PERSON, Called.ROLE) and (is_many or are_names):
        return np.inf

    has_keys = is_many and (kind is Called.KEY or _look_like_serial_numbers(labels))
    if has_keys or (are_names and len(labels) > LEAST_ROWS):
        usual_rows = CROWD_ROWS
    elif len(labels) > MANY_LABELS:
        usual_rows = FEW_ROWS
    else:
        return LEAST_ROWS
    # If most rows have small labels, these are people, though a few of them have many visits.
    in_small_labels = sum(count for count in counts.values() if count < usual_rows)
    return CROWD_ROWS if 2 * in_small_labels > sum(counts.values()) else LEAST_ROWS


def _mostly(pattern: re.Pattern[str], labels: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(label)) for label in labels) > MOST * len(labels)


def _look_like_names(labels: list[str]) -> bool:
    """Such as "Olga Ivanova" or "IVANOVA, OLGA"."""
    names = [own for own in labels if (own.istitle() or own.isupper()) and FULL_NAME.fullmatch(own)]
    if len(names) <= MOST * len(labels):
        return False
    ((_, most_shared),) = Counter(word for own in names for word in set(own.split())).most_common(1)
    return len(names) > FEW_LABELS or most_shared <= max(MOST_SHARED_WORD * len(names), 1)


def _look_like_serial_numbers(labels: list[str]) -> bool:
    """Such as P017 and P018: one prefix, and then digits."""
    prefixes = Counter(found[1] for own in labels if (found := SERIAL_NUMBER.fullmatch(own)))
    return max(prefixes.values(), default=0) > MOST * len(labels)
