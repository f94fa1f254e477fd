"""Results as one HTML page, with its figures inside."""

import base64
import io
from datetime import date

import jinja2
import numpy as np
from matplotlib.figure import Figure

from howsure.evaluation import plots
from howsure.evaluation.formatting import figure, plain, ratio, title
from howsure.evaluation.model_report import ModelReport
from howsure.version import VERSION

USUAL_SIZE, SMALL_SIZE = (4.4, 3.3), (3.0, 2.5)


def picture(name: str, result: object, is_small: bool = False, **settings: object) -> str:
    """A plot as a data address. A bare Figure needs no display, and leaves pyplot alone."""
    canvas = Figure(SMALL_SIZE if is_small else USUAL_SIZE, layout="constrained")
    getattr(plots, name)(result, ax=canvas.subplots(), **settings)
    canvas.savefig(stream := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


def render(template: str, result: object, data: str | None, model: str | None) -> str:
    """`data` and `model` are names for them, such as their files'."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("howsure.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {
        "figure": lambda value: figure(value.item() if isinstance(value, np.generic) else value),
        "named": title,
        "plain": plain,
        "ratio": ratio,
    }
    return pages.get_template(template).render(
        result=result,
        picture=picture,
        report_on=ModelReport.of,
        data_name=data,
        model_name=model,
        today=date.today().isoformat(),
        version=VERSION,
    )
