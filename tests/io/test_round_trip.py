"""A random table, in a random layout and random folders, comes back as it was."""

import csv
import io
import random
from collections import Counter

import pytest

from spark_credal.core.errors import InputError

WORDS = ["Süd", "a, b", "x;y", 'say "hi"', "O'Neil", "two\nlines", "plain", None]
FOLDERS = ["", "late/", "ward=3D/", "ward=3F/deep/"]
HEADER = ["code", "word", "count", "dose"]


def random_row(rng):
    count = rng.choice([None, rng.randrange(-999, 9999)])
    return f"0{rng.randrange(99)}", rng.choice(WORDS), count, rng.randrange(-999, 999) + 0.25


@pytest.mark.parametrize("seed", range(10))
def test_the_rows_come_back_or_the_flaw_is_named(read, saved, tmp_path, seed):
    rng = random.Random(seed)
    dialect = {
        "delimiter": rng.choice(",;\t|"),
        "lineterminator": rng.choice(["\n", "\r\n"]),
        "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
    encoding, mark = rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"]), rng.choice(".,")
    titles = rng.choice([[], [["Doses"], []]])
    flaw = {8: ["1", "short"], 9: HEADER[::-1]}.get(seed)
    expected = []
    for folder in rng.sample(FOLDERS, rng.randint(1, 3)):
        rows = [random_row(rng) for _ in range(rng.randint(5, 30))]
        expected += [(*row, folder[5:7] or None) for row in rows]
        lines = [[*row[:3], str(row[3]).replace(".", mark)] for row in rows]
        for extra in (flaw, rng.choice([None, HEADER, [""] * 4])):
            if extra:
                lines.insert(rng.randrange(1, len(lines)), extra)
        csv.writer(text := io.StringIO(), **dialect).writerows([*titles, HEADER, *lines])
        saved(text.getvalue().encode(encoding), folder + rng.choice(["a.csv", "a b.csv.gz"]))
    if flaw:
        with pytest.raises(InputError, match="header's 4 fields" if seed == 8 else "same header"):
            read(tmp_path)
    else:
        found = read(tmp_path)
        found.setdefault("ward", [None] * len(expected))
        assert Counter(zip(*found.values(), strict=True)) == Counter(expected)
