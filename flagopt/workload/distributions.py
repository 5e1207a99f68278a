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
_FORMS = "Give one row of weights, where the position is the size, or columns of size and weight."
_FIGURE = re.compile(r"[-+.\d][-+.,\d\seE%']*")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum")
_SIZE = re.compile(r"\b(sizes?|n?bytes?|len|lengths?|sz)\b")
_COUNT = re.compile(r"\b(counts?|cnt|weights?|freq\w*|calls|hits|occurrences?|samples|times)\b")
_SHARE = re.compile(r"\b(shares?|prob\w*|percent\w*|pct|fraction|ratio)\b|%")
_DERIVED = re.compile(r"\b(cum\w*|running|cdf)\b|\b(total|sum)\b.*\b(size|bytes|len|length)|\b(size|bytes) (total|sum)")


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
    header, rows, separator = _table(path)
    if len(rows) == 1 and not header:
        if len(rows[0][1]) == 2:
            raise InputError(
                f"{path} could be the weights of sizes 0 and 1, or one size and its weight",
                "Add the header size,weight for the second, or a third weight of 0 for the first.",
            )
        entries = [(f"column {size + 1}", str(size), cell) for size, cell in enumerate(rows[0][1])]
    else:
        size_at, weight_at = _columns(header, path) if header else (0, 1)
        least, most = max(size_at, weight_at) + 1, len(header) or 2
        if odd := next(((line, cells) for line, cells in rows if not least <= len(cells) <= most), None):
            raise InputError(f"line {odd[0]} of {path} has {len(odd[1])} cells, not {most}", _FORMS)
        entries = [(f"line {line}", cells[size_at], cells[weight_at]) for line, cells in rows]
    _require_clear_marks([(place, weight) for place, _, weight in entries], separator, path)
    weights = Counter[int]()
    for place, size, weight in entries:
        if not re.fullmatch(r"\d{1,9}(\.0{1,2})?", size) or float(size) > MAX_SIZE:
            raise InputError(f"{place} of {path} has the size '{size[:20]}'", f"Give whole bytes, up to {MAX_SIZE:,}.")
        weights[int(float(size))] += _weight(weight, f"{place} of {path}")  # type: ignore[assignment]
    if not +weights:
        raise InputError(f"{path} has no weight above zero", _FORMS)
    return dict(+weights)


def _columns(header: list[str], path: Path) -> tuple[int, int]:
    """Where the size and the weight are. 'Count of size' is a weight, and 'total_bytes' is neither."""
    names = [" ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[%#]", cell)).lower() for cell in header]
    usable = [index for index, name in enumerate(names) if not _DERIVED.search(name)]
    counts = [index for index in usable if _COUNT.search(names[index])]
    shares = [index for index in usable if index not in counts and _SHARE.search(names[index])]
    sizes = [index for index in usable if index not in counts + shares and _SIZE.search(names[index])]
    weights, unnamed = counts or shares, [index for index in usable if index not in sizes + counts + shares]
    if len(header) == 2:  # Then the size comes first, unless a name says otherwise.
        sizes = sizes or unnamed[:1]
        weights = weights or [index for index in unnamed if index not in sizes]
    if len(sizes) != 1 or len(weights) != 1:
        raise InputError(
            f"cannot tell the size and the weight among the columns of {path}: {', '.join(header)[:200]}",
            "Call one column size, and call the one that says how often each size occurs count.",
        )
    return sizes[0], weights[0]


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]], str]:
    """The header if there is one, the rows of figures with their line numbers, and the separator."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than 4 MiB", "Check that this is the distribution you meant.")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        # A title or a header may hold any punctuation, so the last row of figures decides.
        figures = next((line for line in reversed(lines) if re.search(r"\d", line) and line[0] != "#"), "")
        separator = next((each for each in ";\t|," if each in figures), " ")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "Save it again as CSV with the encoding UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}", _FORMS) from None
    header, comment = list[str](), list[str]()
    table: list[tuple[int, list[str]]] = []
    for line, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        is_comment = not cells or cells[0].lower().startswith(("#", "sep="))
        if not is_comment and (table or any(map(_FIGURE.fullmatch, cells))):
            table += [] if cells == header or _TOTAL.fullmatch(cells[0]) else [(line, cells)]
        elif not table and not is_comment and len(cells) > 1:  # A title has one cell.
            header = cells
        elif not table and cells and not header:
            comment = cells[1:] if cells[0] == "#" and separator == " " else [cells[0].lstrip("# "), *cells[1:]]
    if table and len(comment) == len(table[0][1]) and _SIZE.search(" ".join(comment).lower()):
        header = header or comment  # NumPy writes its header as a comment.
    return [] if len(table) == 1 and len(table[0][1]) > len(header) else header, table, separator


def _require_clear_marks(weights: list[tuple[str, str]], separator: str, path: Path) -> None:
    """Where commas do not separate, a dot may mark thousands, unless another weight shows that it marks decimals."""
    has_decimal_dots = any("." in cell and not re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", cell) for _, cell in weights)
    marks = "," if separator in ", " or has_decimal_dots else ",."
    for place, cell in weights:
        if found := re.fullmatch(rf"[1-9]\d{{0,2}}([{marks}])\d{{3}}", cell):
            mark = "comma" if found[1] == "," else "dot"
            raise InputError(
                f"the {mark} in '{cell}' in {place} of {path} may mark decimals or thousands",
                f"Write it without a {mark}.",
            )


def _weight(cell: str, place: str) -> float:
    try:
        weight = float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < 1e300:
        raise InputError(f"{place} has the weight '{cell[:20]}'", "Give a number, zero or more.")
    return weight
