"""What benchmarks share: the public tables, clocks, and printing."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

FOLDERS = {"data": None, "resume": None}
HOWSURE = [sys.executable, "-m", "howsure"]
FIVE = ["age", "sex", "general_health", "sleep_hours", "smoking"]


def path(name):
    if FOLDERS["data"] is None:
        sys.exit("This benchmark reads public data. Pass --data FOLDER.")
    return Path(FOLDERS["data"], name)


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


def log_loss(model, X, y):
    return -model.predict_dist(X).log_prob(y).mean()


def timed(work, *arguments):
    """Its result, and the seconds that it took."""
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def quickest(work, repeats=3):
    return min(timed(work)[1] for _ in range(repeats))


def command(*words):
    """The seconds and the peak GB of a new process, and what it printed."""
    start = time.perf_counter()
    child = subprocess.Popen(
        list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    printed = child.stdout.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(printed)
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, printed


def afresh(function, *arguments):
    """`function`'s result, worked out in a new process; and that process's seconds and peak GB."""
    code = (
        f"import json, warnings, {function.__module__} as m; warnings.simplefilter('ignore');"
        f"print('\\n' + json.dumps(m.{function.__name__}(*{arguments!r})))"
    )
    seconds, memory, printed = command(sys.executable, "-c", code)
    return json.loads(printed.splitlines()[-1]), seconds, memory


def resumed(name, work, *arguments):
    """With --resume, a score that an interrupted run finished is not worked out again."""
    if FOLDERS["resume"] is None:
        return work(*arguments)
    kept = Path(FOLDERS["resume"], f"{name}.json")
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(work(*arguments)))
    return json.loads(kept.read_text())


def show(lines, digits=4):
    """A dict of dicts, as a Markdown table."""

    def written(value):
        if isinstance(value, str):
            return value
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{digits}g}"

    names = list(dict.fromkeys(name for line in lines.values() for name in line))
    print("| | " + " | ".join(names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for label, line in lines.items():
        print(f"| {label} | " + " | ".join(written(line.get(n, "")) for n in names) + " |")
    print(flush=True)
