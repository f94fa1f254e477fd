"""The web page and the JSON API."""

from howsure.web.app import create_app

__all__ = ["create_app"]
