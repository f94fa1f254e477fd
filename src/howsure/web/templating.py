"""HTML from the templates. They escape every value, so users' text stays text."""

import jinja2

from howsure.errors import counted
from howsure.evaluation import formatting
from howsure.web import figures, levels, wording

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("howsure.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "percent": figures.percent,
    "in_hundred": figures.in_hundred,
    "counted": counted,
    "figure": formatting.figure,
    "score_title": formatting.title,
    "shown": levels.shown,
    "title_of": wording.title_of,
    "cautions_of": wording.cautions_of,
    "sentence": lambda text: text[:1].upper() + text[1:],
}


def render(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(name).render(values)
