"""Results as one HTML page, with its figures inside."""

import base64
import io

import jinja2
import numpy as np
from matplotlib.figure import Figure

from howsure.evaluation import plots
from howsure.evaluation.formatting import figure, title
from howsure.version import VERSION


def picture(name: str, result: object, **settings: str) -> str:
    """A plot as a data address. A bare Figure needs no display, and leaves pyplot alone."""
    canvas, stream = Figure((4.4, 3.3), layout="constrained"), io.BytesIO()
    getattr(plots, name)(result, canvas.subplots(), **settings)
    canvas.savefig(stream, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


def render(template: str, result: object) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("howsure.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {
        "figure": lambda value: figure(value.item() if isinstance(value, np.generic) else value),
        "named": title,
    }
    return pages.get_template(template).render(result=result, picture=picture, version=VERSION)
