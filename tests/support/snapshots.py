"""All that is stored of a study, in memory."""

from flagopt.model.snapshot import Snapshot


def snapshot_of(records):
    every, positions, built = tuple(records.every()), dict(records.positions()), tuple(records.binaries())
    samples = tuple(records.each_sample())
    return Snapshot(records.study, records.space(), every, positions, records.confirmed(), built, samples)
