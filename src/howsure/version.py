"""The version, apart from the package, so that any layer may import it."""

VERSION = "0.1.0"
