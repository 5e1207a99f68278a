"""Booting a Cortex-M firmware without its board, and comparing what two builds of it do to their peripherals.

A compiler must keep the order of volatile accesses. So two right builds that get the same answers from their
peripherals make the same accesses, and the answers need not be true ones.
"""
