"""Whatever a file holds, the result is a table or our own error, and streamed equals whole.

`python -m tests.files.test_fuzz 600` goes on for that many seconds.
"""

import io
import random
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from howsure import HowsureError
from howsure.columns import Schema
from howsure.files.options import Options
from howsure.files.reading import read_parts

SEEDS = {
    "a.csv": 'Title\n\nid,w,city,seen,t\n1,61.5,Bern,31/01/24,"1,2"\n2,<7,"a\nb",01/02/24,3\n',
    "b.csv": "a;b;c\nm;%;\n1.234,5;52,1%;$5\n7;3;x\n\nTotal;5;\n",
    "c.csv": "x\ty\n" + "12\t0.5\n" * 330,
    "tidy.csv": "n,x,w,q,p\n" + "12,0.5,Bern,a;b,5%\n3,1.250,NA,a,<2\n7,,Chur,b,9 %\n" * 6,
    "d.jsonl": '{"a": 1, "b": "2,5"}\n{"a": "x", "c": [1]}\n',
    "e.json": '[{"a": 1, "b": "2024-01-31"}, {"a": null}]',
}
PIECES = [
    *",;\t|\n\r\"' .-+eE%$<>(){}[]:/#0159\0\x1c\xa0é²٣\uff11",
    *["\n\n", "NA", "nan", "inf", "1e999", "Total", "sep=", "31/12/45", "2024-13-01", "1,234"],
    *["true", "9" * 25, "0x1F", '{"ImportId"', "1 Jan 0001", " 10:99", "kg", "\ufeff"],
]


def outcome(name, content=None, **options):
    try:
        return pd.concat(read_parts(name, Options(**options), content and io.BytesIO(content)))
    except HowsureError as error:
        # The reader words any exception as ours, which must not hide a bug in it.
        assert "cannot be read as" not in str(error)
        return None


def check(seed, folder):
    rng = random.Random(seed)
    name, text = rng.choice(list(SEEDS.items()))
    for _ in range(rng.randint(1, 8)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 5]) :]
    content = (text or "\n").encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "replace")
    options = rng.choice([{}, {}, {"header": False}, {"header": 2}, {"last_row": 4}])
    options = options | rng.choice([{}, {"decimal": ",", "dayfirst": True}])
    whole = outcome(name, content, **options)
    small = {"BLOCK_CHARACTERS": rng.randint(1, 300), "BLOCK_CHARACTERS_PER_COLUMN": 0}
    with patch.multiple("howsure.files.records", **small):
        streamed = outcome(name, content, cells=1, **options)
    (folder / name).write_bytes(content)
    with patch("howsure.files.straight.LEAST_BYTES", 0):
        straight = outcome(folder / name, **options)
    assert (whole is None) == (streamed is None) == (straight is None)
    if whole is None:
        return
    pd.testing.assert_frame_equal(streamed, whole, check_dtype=False)
    pd.testing.assert_frame_equal(straight, whole, check_dtype=False)
    try:
        Schema.learn(whole, True).read(whole)
    except HowsureError:
        return


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_files(tmp_path):
    for seed in range(300):
        check(seed, tmp_path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    end, seed = time.monotonic() + float(sys.argv[1]), 0
    with tempfile.TemporaryDirectory() as scratch:
        while time.monotonic() < end:
            try:
                check(seed := seed + 1, Path(scratch))
            except Exception as error:
                print(f"Seed {seed}: {error!r}"[:300], flush=True)
    print(f"{seed:,} files")
