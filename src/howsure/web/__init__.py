"""The web page and the JSON API. The statistics are the library's: this only asks and tells.

Read in this order.

    the form    wording, levels, fields, sections
    an update   typed, rows, doubts, cutoffs, measure, figures, estimates, explanation, arms,
                result, page
    a file      upload, remedies, replies
    the server  messages, served, templating, description, guard, app
"""

from howsure.web.app import create_app

__all__ = ["create_app"]
