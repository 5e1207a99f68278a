"""Exports: one small module for each format."""
