"""Modelled cycles: blocks that QEMU counted, scheduled on an in-order pipeline (docs/cycle-model.md)."""
