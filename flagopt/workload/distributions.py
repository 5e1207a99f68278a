"""Distributions of sizes, as LLVM libc's benchmarks or a spreadsheet write them."""

import csv
import math
import re
from collections import Counter
from pathlib import Path

from flagopt.host.files import cached
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.model.errors import InputError

MAX_BYTES = 2**22
MAX_SIZE = 2**20
_FORMS = "Give one row of weights, where the position is the size, or two columns of size and weight."


def distribution_file(spec: str, folder: Path) -> Path:
    """Lines of `SIZE SHARE`, by size, from a CSV file or from a range such as `384..4096`."""
    uniform = re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", Path(spec).name)
    if uniform and not int(uniform[1]) <= int(uniform[2]) <= MAX_SIZE:
        raise InputError(f"cannot use the sizes {uniform[0]}", f"Give the smaller first, and none above {MAX_SIZE:,}.")
    weights = (
        dict.fromkeys(range(int(uniform[1]), int(uniform[2]) + 1), 1.0) if uniform else read_weights(folder / spec)
    )
    total = math.fsum(weights.values())
    text = "".join(f"{size} {weight / total:.9g}\n" for size, weight in sorted(weights.items())).encode()
    return NEEDED_FILES.hold(cached("distributions", text, lambda: text))


def read_weights(path: Path) -> dict[int, float]:
    """The sizes that have any weight."""
    rows = _rows(path)
    header = rows.pop(0)[1] if rows and not any(re.match(r"[-+.\d]", cell) for cell in rows[0][1]) else None
    if len(rows) == 1 and not header:
        if len(rows[0][1]) == 2:
            raise InputError(
                f"{path} could be the weights of sizes 0 and 1, or one size and its weight",
                "Add the header size,weight for the second, or a third weight of 0 for the first.",
            )
        entries = [(f"column {size + 1}", str(size), cell) for size, cell in enumerate(rows[0][1])]
    else:
        if odd := next(((line, cells) for line, cells in rows if len(cells) != 2), None):
            raise InputError(f"line {odd[0]} of {path} has {len(odd[1])} cells, not 2", _FORMS)
        size_at = int(bool(header and re.search("size|byte|length", header[-1], re.IGNORECASE)))
        entries = [(f"line {line}", cells[size_at], cells[1 - size_at]) for line, cells in rows]
    weights = Counter[int]()
    for place, size, weight in entries:
        if not re.fullmatch(r"\d{1,9}(\.0{1,2})?", size) or float(size) > MAX_SIZE:
            raise InputError(f"{place} of {path} has the size '{size[:20]}'", f"Give whole bytes, up to {MAX_SIZE:,}.")
        weights[int(float(size))] += _weight(weight, f"{place} of {path}")  # type: ignore[assignment]
    if not +weights:
        raise InputError(f"{path} has no weight above zero", _FORMS)
    return dict(+weights)


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than 4 MiB", "Check that this is the distribution you meant.")
        text = path.read_text(encoding="utf-8-sig")
        separator = next((each for each in ";\t|," if each in text), " ")
        reader = csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "Save it again as CSV with the encoding UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}", _FORMS) from None
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells and not cells[0].lower().startswith(("#", "sep="))]


def _weight(cell: str, place: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(
            f"the comma in '{cell}' in {place} may mark decimals or thousands", "Write it without a comma."
        )
    try:
        weight = float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < 1e300:
        raise InputError(f"{place} has the weight '{cell[:20]}'", "Give a number, zero or more.")
    return weight
