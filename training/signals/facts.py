"""Shared facts need no fitting of their own: the signal reads the bundle's facts."""

from kgrec.bundle.format import Part

from .inputs import Inputs


def fit(inputs: Inputs) -> Part | None:
    return Part({}) if len(inputs.content.arrays["facts"]) else None
