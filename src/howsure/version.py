"""The version, apart from the package, so that any layer may import it."""

VERSION = "0.2.0"
