"""The front as JSON, or with `--all` everything that an import needs to lose nothing."""

from flagopt.formats.document import render
from flagopt.formats.exports.base import Format
from flagopt.formats.whole_study import pieces

FORMAT = Format(render, ".json", "application/json", for_a_build=False, render_all=pieces)
