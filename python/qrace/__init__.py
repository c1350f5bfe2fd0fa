"""Races a function's settings, many trainings each, to a certificate. The race itself runs in the `qrace` program."""

from qrace.conversion import convert
from qrace.errors import Error, InputError
from qrace.racing import race
from qrace.result import Race, load
from qrace.slurm import Job, submit
from qrace.space import Choice, Range, best_trials

__all__ = ["Choice", "Error", "InputError", "Job", "Race", "Range", "best_trials", "convert", "load", "race", "submit"]
