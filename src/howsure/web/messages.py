"""The shapes of requests and replies."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

MOST_ROWS, MOST_TYPED = 10_000, 1000
MOST_CONTRASTED_ROWS = 500
"""Each takes several milliseconds for each treatment."""

Cell = StrictBool | StrictInt | StrictFloat | StrictStr | None


class Cutoff(BaseModel):
    """A threshold, as it was written."""

    model_config = ConfigDict(extra="forbid")  # or a mistyped one would give another quantity
    at_least: str | None = Field(
        default=None, description="Give the chance of this number or ordered class, or more."
    )
    at_most: str | None = Field(
        default=None,
        description="Give the chance of this or less. For a time, it is the risk by then.",
    )
    target: str | None = Field(
        default=None, description="Which of several outcomes the threshold is for."
    )


class ModelQuery(Cutoff):
    model: str | None = Field(
        default=None, description="The model's name; needed if there are several."
    )


class TableQuery(ModelQuery):
    ending: str = Field(
        default=".csv", pattern=r"^(\.\w{1,8}){1,2}$", description="Of the file's name: its format."
    )
    format: Literal["csv", "xlsx"] = Field(default="csv", description="Of the reply.")
    sheet: str | None = Field(default=None, description="A workbook's sheet, if not the first.")
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, if in doubt."
    )
    dayfirst: bool | None = Field(default=None, description="Whether 03/04/2024 is in April.")
    encoding: str | None = Field(default=None, description="If not UTF-8, UTF-16 or Windows-1252.")
    header_row: int | None = Field(
        default=None, ge=0, description="The header's row from 1; 0 for none."
    )
    last_row: int | None = Field(
        default=None, ge=1, description="The table's last row, above any notes."
    )


class Answers(BaseModel):
    model_config = ConfigDict(extra="forbid")
    rows: list[dict[str, Cell]] = Field(
        max_length=MOST_ROWS, description="Answers by field. Every field is optional."
    )


class Predictions(BaseModel):
    rows: list[dict[str, Cell]] = Field(description="One for each row that was sent, in order.")


class People(BaseModel):
    model_config = ConfigDict(extra="forbid")
    rows: list[dict[str, Cell]] = Field(
        max_length=MOST_CONTRASTED_ROWS, description="As in Answers. Any treatment is ignored."
    )


class Contrasts(BaseModel):
    lines: list[dict[str, Cell]] = Field(description="One for each row and each treatment.")
    note: str = Field(description="When a difference is causal, and why any range is null.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and any remedy.")


class Form(BaseModel):
    """What the page sends at each change. Answers go by field, and cutoffs by model."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_max_length=MOST_TYPED)
    answers: dict[str, str | None] = {}
    confirmed: set[str] = set()
    cutoffs: dict[str, Cutoff] = {}
