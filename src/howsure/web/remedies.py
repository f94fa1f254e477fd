"""The reader's notes and errors, for someone who has a page or an API and no command line."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Route(Enum):
    """How the data came."""

    PAGE = auto()
    TABLE = auto()
    ROWS = auto()


class Remedy(NamedTuple):
    words: str
    parameter: str = ""  # of a `TableQuery`, and so a box on the page


REMEDIES = {
    "--blank": Remedy("Correct it in the file, or empty the cell"),  # first, as a cell follows it
    "--sheet": Remedy("Choose another sheet if need be", "sheet"),
    "--decimal . for boxes": Remedy(
        "Choose the comma as the decimal mark for numbers, or the point for boxes", "decimal"
    ),
    "--decimal": Remedy("Choose the decimal mark", "decimal"),
    "--dayfirst": Remedy("Choose the order of day and month", "dayfirst"),
    "--encoding": Remedy("Save the file as UTF-8, or give its encoding", "encoding"),
    "--no-header": Remedy("Give the header's row, or 0 if there is none", "header_row"),
    "--header-row": Remedy("If not, give the header's row", "header_row"),
    "--last-row": Remedy("If not, give the table's last row", "last_row"),
    "--categorical": Remedy(""),  # this takes a new model
    "howsure.read_table": Remedy("Write the whole column with one decimal mark"),
    "in Python pass": Remedy("Use a file that has the value labels"),
}
"""A sentence that holds one of these gives way to the first such remedy."""

REMEDY_FOR_ROWS = "Send a number, a date such as 2024-12-31, or null for a blank."
SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|[^\\])*?\1(?!\w)""")
"""Messages quote the user's names and cells, which may hold anything."""


class Message(NamedTuple):
    text: str
    parameters: list[str]  # that would settle it


def reworded(text: str, route: Route) -> Message:
    lines, parameters = [], []
    for line in text.splitlines():
        sentences = []
        for sentence, our_words in _sentences(line):
            remedy = next((own for sign, own in REMEDIES.items() if sign in our_words), None)
            if remedy is None:
                sentences.append(sentence)
            elif route == Route.ROWS:
                sentences.append(REMEDY_FOR_ROWS if remedy.words else "")
            elif remedy.parameter:
                parameters.append(remedy.parameter)
                how = f" (?{remedy.parameter}=)" if route == Route.TABLE else ""
                sentences.append(f"{remedy.words}{how}.")
            elif remedy.words:
                sentences.append(f"{remedy.words}.")
        lines.append(" ".join(filter(None, sentences)))
    return Message("\n".join(lines), parameters)


def _sentences(line: str) -> Iterator[tuple[str, str]]:
    """Each as it is, and with what it quotes blotted out."""
    blotted, start = QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line), 0
    for sentence in SENTENCE_END.split(blotted):
        yield line[start : start + len(sentence)], sentence
        start += len(sentence) + 1
