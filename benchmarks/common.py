"""What benchmarks share: the public tables, clocks, and printing."""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

lazy from tests import oracles  # it needs the present howsure, and `release` runs an old one

OPTIONS = {"data": None, "resume": None, "patience": None, "rivals": sys.executable}
HOWSURE = [sys.executable, "-m", "howsure"]
FIVE = ["age", "sex", "general_health", "sleep_hours", "smoking"]
# A child's peak memory counts its parent's, so a small process starts it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1e6}")
sys.exit(bool(status))
"""


def path(name):
    if OPTIONS["data"] is None:
        sys.exit("This benchmark reads public data. Pass --data FOLDER.")
    return Path(OPTIONS["data"], name)


def table(name):
    return pd.read_csv(path(name), low_memory=False)


def nhanes_task():
    """The training rows, and four test sets, each as (X, y)."""
    early, late = (table(f"health/nhanes_phq9{end}.csv") for end in ("", "_2021_2023"))
    early, late = (rows.dropna(subset="depressed") for rows in (early, late))
    inputs = list(early.loc[:, "age":"saw_mental_health_professional"])
    old = early["cycle"].astype(str).str[:4].astype(int) < 2015
    X, y = early.loc[~old, inputs], early.loc[~old, "depressed"]
    tests = {
        "(a)": (X, y),
        "(b)": (X.mask(np.random.default_rng(0).random(X.shape) < 0.5), y),
        "(c)": (X[FIVE], y),
        "(d)": (late[inputs], late["depressed"]),
    }
    return (early.loc[old, inputs], early.loc[old, "depressed"]), tests


def people(rows, columns):
    """Numbers, skewed numbers, yes/no and text, a tenth blank; and a score."""
    rng = np.random.default_rng(rows + columns)
    X = oracles.inputs(rng, rows, columns, 0.4)
    y = X[:, :8] @ rng.normal(0, 0.5, 8) + np.abs(X[:, 0]) + rng.normal(size=rows)
    kinds = (
        lambda x: np.round(50 + 10 * x),
        lambda x: np.round(np.exp(x / 2), 3),
        lambda x: pd.Categorical.from_codes((x > 0.5) * 1, ["no", "yes"]),
        lambda x: pd.Categorical.from_codes(np.digitize(x, [-0.5, 0.7]), ["low", "mid", "high"]),
    )
    table = pd.DataFrame({f"q{place}": kinds[place % 4](x) for place, x in enumerate(X.T)})
    return oracles.blanked(rng, table, 0.1), pd.Series(np.round(y, 3), name="y")


def log_loss(model, X, y):
    return -model.predict_dist(X).log_prob(y).mean()


def timed(work, *arguments):
    """Its result, and the seconds that it took."""
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def quickest(work, repeats=3):
    return min(timed(work)[1] for _ in range(repeats))


def cpu_seconds(works, repeats=21):
    """The CPU time of each of `works`. They take turns, so that other load hits all alike, and
    each is measured by its median ratio to the first in the same turn."""
    times = np.zeros((repeats, len(works)))
    for repeat, place in np.ndindex(times.shape):
        start = time.process_time()
        works[place]()
        times[repeat, place] = time.process_time() - start
    return (np.median(times[:, 0]) * np.median(times / times[:, :1], axis=0)).tolist()


def command(*words):
    """The seconds and the peak GB of a new process, and what it printed."""
    words = [sys.executable, "-S", "-c", LAUNCHER, *map(str, words)]
    child = subprocess.run(words, capture_output=True, text=True)
    if child.returncode:
        raise RuntimeError(child.stderr)
    printed, last = child.stdout.rstrip().rsplit("\n", 1)
    return *map(float, last.split()), printed.rstrip()


def afresh(function, *arguments):
    """`function`'s result, worked out in a new process; and that process's seconds and peak GB."""
    code = (
        f"import json, warnings, {function.__module__} as m; warnings.simplefilter('ignore');"
        f"print('\\n' + json.dumps(m.{function.__name__}(*{arguments!r})))"
    )
    seconds, memory, printed = command(sys.executable, "-c", code)
    return json.loads(printed.splitlines()[-1]), seconds, memory


def by_rival(function, *arguments):
    """What one of `rivals` predicts, and the seconds that it took, in the Python of --rivals."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "work")
        file.write_bytes(pickle.dumps((function.__name__, arguments)))
        words = [OPTIONS["rivals"], "-W", "ignore", "-m", function.__module__, file]
        subprocess.run(words, check=True, cwd=Path(__file__).parents[1], stdout=subprocess.DEVNULL)
        return pickle.loads(file.read_bytes())


def resumed(name, work, *arguments):
    """With --resume, a score that an interrupted run finished is not worked out again."""
    if OPTIONS["resume"] is None:
        return work(*arguments)
    kept = Path(OPTIONS["resume"], f"{name}.json")
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(work(*arguments)))
    return json.loads(kept.read_text())


def show(lines, digits=4):
    """A dict of dicts, as a Markdown table."""

    def written(value):
        if isinstance(value, str | int):
            return f"{value:,}" if isinstance(value, int) else value
        return f"{value:,.0f}" if abs(value) >= 10 ** min(digits, 3) else f"{value:.{digits}g}"

    names = list(dict.fromkeys(name for line in lines.values() for name in line))
    print("| | " + " | ".join(names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for label, line in lines.items():
        print(f"| {label} | " + " | ".join(written(line.get(n, "")) for n in names) + " |")
    print(flush=True)
