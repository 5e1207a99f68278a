"""`flagopt report`: a study's page as one file, with what the server would otherwise be asked for."""

import base64
import gzip
import json
from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from flagopt.api.result import Location
from flagopt.formats.document import as_json
from flagopt.model.trial import Status, Trial
from flagopt.store.browsing import ANY_FAILURE, Selection
from flagopt.store.database import Database
from flagopt.store.store import open_store
from flagopt.web.downloads import ExportFile, export_files, reproduction
from flagopt.web.html import study_page
from flagopt.web.views import StudyView
from flagopt.web.wording import Wording

MOST_IN_A_REPORT = 2000
MOST_WITH_DOWNLOADS = 500


def html_report(study: str | None = None, *, db: Location = None) -> str:
    with open_store(db) as store:
        records = store.get(study)
        manifest = Path(records.study.settings.workload)
        wording = Wording({str(manifest.parent): records.study.context.workload} if manifest.is_absolute() else {})
        view = StudyView(records, wording)
        trials, total = _selected_trials(view)
        offered = trials[: max(MOST_WITH_DOWNLOADS, len(view.report.points) + len(view.report.baselines))]
        data = {
            "overview": view.overview(),
            "options": view.important_options(),
            "rows": _packed(view.rows(sorted(trials, key=lambda each: each.number))),
            "held": len(trials),
            "folded": sorted(view.folded),
            "total": total,
            "reproduce": reproduction(records.study, _from_here(store.database)),
            "downloads": _packed(
                _by_line((t.uid, export_files(view.report, view.as_shown(t), wording)) for t in offered)
            ),
        }
        return study_page(records.study.name, data)


def _from_here(database: Database) -> str:
    if not database.path:
        return database.without_password
    path = database.path
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name


def _selected_trials(view: StudyView) -> tuple[list[Trial], int]:
    """Up to the limit: the front, the baselines, a failure of each cause, then the best and the failed by turns."""
    report = view.report
    first, total = view.page(Selection(limit=MOST_IN_A_REPORT, everything=True))
    examples = [trial for each in view.failures()[:100] for trial in view.records.with_uid(each.uid)]
    rankings = (
        view.page(Selection(0, MOST_IN_A_REPORT, metric.name, metric.maximize, Status.OK, everything=True))[0]
        for metric in report.study.goal.objectives
    )
    failed = view.page(Selection(limit=MOST_IN_A_REPORT, status=ANY_FAILURE))[0]
    best = filter(None, chain.from_iterable(zip_longest(*rankings, failed)))
    always = [*report.points, *report.baselines, *view.records.numbered(view.folded), *examples]
    ranked = {each.number: each for each in (*always, *best, *first)}
    return list(ranked.values())[: max(MOST_IN_A_REPORT, len(always))], total


def _by_line(exports: Iterable[tuple[str, Mapping[str, ExportFile | str]]]) -> object:
    """By UID and format. Exports share most of their lines, so each line is there once."""
    numbers: dict[str, int] = {}

    def described(format: str, file: ExportFile | str) -> dict[str, Any]:
        if isinstance(file, str):
            return {"format": format, "refusal": file}
        lines = file.content.decode("latin-1").split("\n")  # Latin-1 gives each byte a character.
        return {"format": format, "file": file.name, "lines": [numbers.setdefault(x, len(numbers)) for x in lines]}

    points = {uid: [described(*each) for each in files.items()] for uid, files in exports}
    return list(numbers), points


def _packed(value: object) -> str:
    return base64.b64encode(gzip.compress(json.dumps(value, default=as_json).encode(), 6, mtime=0)).decode()
