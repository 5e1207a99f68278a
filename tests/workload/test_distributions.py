from pathlib import Path

import pytest

from flagopt import InputError
from flagopt.workload.distributions import distribution_file, read_weights
from tests.support.tools import recorded


def weights(data):
    Path("sizes.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return read_weights(Path("sizes.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "0,0.5,0,2",
        "\ufeff0;0,5;0;2;;\r\n;;;\r\n",
        "1,0.5\n3,2\n",
        '"Size","Weight"\r\n\r\n"3","1"\r\n"1","0,5"\r\n"3","1"\r\n',
        "WEIGHT\tSIZE\r5e-1\t1\r2\t3",
        "sep=;\nsize;weight\n1;50%\n3;2",
        "1 0.5\n3   2",
        "size,Count of size\n1,0.5\n3,2",
        "Row Labels,Count of size\n1,0.5\n3,2\nGrand Total,2.5",
        "count,len\n0.5,1\n2,3",
        "# count,len\n0.5,1\n2,3",
        "# size in bytes and its weight\n1 0.5\n3 2",
        "Sizes; from the field\n\nfunction,size,total_bytes,count,note\nf,1,9,0.5\ng,3,9,2,rare",
        "size;weight\n1;0.500\n3;2.000",
    ],
)
def test_a_distribution_reads_the_same_however_it_is_saved(text):
    assert weights(text) == {1: 0.5, 3: 2}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no weight"),
        ("0,0,0", "no weight"),
        ("1,-2,3", "column 2"),
        ("1,nan,3", "column 2"),
        ("8,1", "could be"),
        ("1,2\n3,4,5", "line 2"),
        ("1,2\n99999999,4", "up to 1,048,576"),
        ("1;2\n3;1,000", "decimals or thousands"),
        ("size;count\n8;9.000\n16;12", "'9.000' in line 2 .* decimals or thousands"),
        ("size,total_bytes\n8,80\n16,32", "cannot tell the size and the weight"),
        ("size,calls,hits\n8,1,2\n16,3,4", "cannot tell the size and the weight"),
        ("1,2,3".encode("utf-16"), "UTF-8"),
        pytest.param("0," * 2**22, "larger than", id="huge"),
    ],
)
def test_a_bad_distribution_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        weights(data)


def test_the_generated_default_equals_llvms_uniform_distribution():
    theirs = distribution_file(str(recorded("size-distributions/Uniform384To4096.csv")), Path())
    assert theirs.read_text() == distribution_file("384..4096", Path()).read_text()
