"""Small uploads that describe enormous tables. Each must be refused at once, in little memory."""

import gzip
import io
import json
import re
import tempfile
import time
import urllib.error
import urllib.request
import zipfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import xlsxwriter

import howsure
from benchmarks.common import people, show
from benchmarks.web import serving


def sheet(*cells):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        page = book.add_worksheet()
        for cell in [(0, 0, "q0"), *cells]:
            page.write(*cell)
    return stream.getvalue()


def parquet(**columns):
    pq.write_table(
        pa.table(columns), stream := io.BytesIO(), compression="zstd", store_schema=False
    )
    return stream.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return stream.getvalue()


def spss():
    table = pd.DataFrame(np.zeros((300_000, 30))).add_prefix("q")
    pyreadstat.write_sav(table, "big.zsav", compress=True)
    return Path("big.zsav").read_bytes()


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


UPLOADS = {
    "one low cell.xlsx": lambda: sheet((2**20 - 1, 0, 1)),
    "one low cell, 12 columns out.xlsx": lambda: sheet((2**20 - 1, 11, 1)),
    "one low cell, 80 columns out.xlsx": lambda: sheet((2**20 - 1, 79, 1)),
    "the last cell.xlsx": lambda: sheet((2**20 - 1, 2**14 - 1, 1)),
    "one long text in every row.xlsx": lambda: sheet(
        *((n, 0, "x" * 30_000) for n in range(1, 10**5))
    ),
    "50 million rows.parquet": lambda: parquet(q0=np.zeros(5 * 10**7, np.int8)),
    "one long text in every row.parquet": lambda: parquet(q0=repeated("x" * 10**5, 10**5)),
    "45 million rows.csv.gz": lambda: gzip.compress(b"q0\n" + b"1\n" * 45_000_000),
    "short rows under a wide header.csv": lambda: (
        ",".join(f"q{n}" for n in range(40_000)).encode() + b"\n1" * 10**6
    ),
    "one long line.csv.gz": lambda: gzip.compress(b"q0,q1\n" + b"1," * 15_000_000),
    "one long cell.csv.gz": lambda: gzip.compress(b"q0\n" + b"x" * 400_000_000, 1),
    "empty rows.jsonl.gz": lambda: gzip.compress(b"{}\n" * 30_000_000),
    "a key for each row.jsonl": lambda: b"".join(b'{"q%d":1}\n' % n for n in range(10**5)),
    "wrapped.zip": lambda: zipped("a.csv", b"q0,q1\n" + b"1,2\n" * 20_000_000),
    "9 million cells.zsav": spss,
}


def refusals():
    """Seconds to the reply, and the peak memory of the server, which holds a small model."""
    lines = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        howsure.BayesianRegressor().fit(*people(300, 8)).save("model")
        with serving("model") as (port, process):
            for name, make in UPLOADS.items():
                body, ending = make(), name[name.index(".") :]
                address, start = (
                    f"http://127.0.0.1:{port}/api/table?ending={ending}",
                    time.monotonic(),
                )
                try:
                    reply = f"accepted: {urllib.request.urlopen(address, body).status}"
                except urllib.error.HTTPError as error:
                    reply = json.load(error)["detail"][:50]
                seconds, status = (
                    time.monotonic() - start,
                    Path(f"/proc/{process}/status").read_text(),
                )
                peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1e6
                lines[name] = {"KB": len(body) // 1000, "s": seconds, "GB": peak, "reply": reply}
    show(lines, 2)


PARTS = [refusals]
