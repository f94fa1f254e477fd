"""Runs benchmarks by name, such as `python -m benchmarks health.nhanes --data FOLDER`."""

import argparse
import importlib
import pkgutil
import warnings
from pathlib import Path

import benchmarks
from benchmarks import common


def main():
    modules = [m.name for m in pkgutil.iter_modules(benchmarks.__path__)]
    modules = [name for name in modules if name not in ("__main__", "common", "peers")]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", help=f"MODULE or MODULE.PART, of {', '.join(modules)}")
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--resume", type=Path, help="a folder that keeps scores as they finish")
    parser.add_argument(
        "--patience", type=float, default=30, help="the seconds that interfaces gives one feature"
    )
    options = parser.parse_args()
    common.OPTIONS.update(data=options.data, resume=options.resume, patience=options.patience)
    warnings.simplefilter("ignore")
    for name in options.names:
        module, _, wanted = name.partition(".")
        parts = importlib.import_module(f"benchmarks.{module}").PARTS
        for part in [{part.__name__: part for part in parts}[wanted]] if wanted else parts:
            print(f"\n## {module}.{part.__name__}: {part.__doc__}\n", flush=True)
            part()


if __name__ == "__main__":
    main()
