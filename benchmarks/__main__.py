"""Runs benchmarks by name, such as `python -m benchmarks health.nhanes --data FOLDER`."""

import argparse
import importlib
import pkgutil
import sys
import warnings
from pathlib import Path

import benchmarks
from benchmarks import common


def main():
    modules = [m.name for m in pkgutil.iter_modules(benchmarks.__path__)]
    modules = [name for name in modules if name not in ("__main__", "common", "peers", "rivals")]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", help=f"MODULE or MODULE.PART, of {', '.join(modules)}")
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--resume", type=Path, help="a folder that keeps scores as they finish")
    parser.add_argument(
        "--patience", type=float, default=30, help="the seconds that interfaces gives one feature"
    )
    parser.add_argument(
        "--rivals", default=sys.executable, help="a Python that has benchmarks/rivals.txt installed"
    )
    options = parser.parse_args()
    common.OPTIONS.update(vars(options))
    warnings.simplefilter("ignore")
    for name in options.names:
        module, _, wanted = name.partition(".")
        parts = importlib.import_module(f"benchmarks.{module}").PARTS
        for part in [{part.__name__: part for part in parts}[wanted]] if wanted else parts:
            print(f"\n## {module}.{part.__name__}: {part.__doc__}\n", flush=True)
            part()


if __name__ == "__main__":
    main()
