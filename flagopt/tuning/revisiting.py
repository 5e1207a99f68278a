"""Coming back to a stored study, to build its points again."""

from collections.abc import Iterator
from contextlib import contextmanager

from flagopt.model.events import Notify
from flagopt.model.study import Study
from flagopt.store.store import Store
from flagopt.tuning.dimensions import chosen_definition
from flagopt.tuning.fingerprint import Fingerprint
from flagopt.tuning.rig import Rig, open_rig


@contextmanager
def reopened_rig(store: Store, study: Study, jobs: int | None, notify: Notify) -> Iterator[Rig]:
    with open_rig(study.settings, jobs, notify, store.database.files) as rig:
        Fingerprint(rig, chosen_definition(rig)).require_same(study.name, study.fingerprint)
        yield rig
