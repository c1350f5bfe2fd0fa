"""Makes logs of the made-up family in every state that a race can end in, and edits them."""

import contextlib
import json
import shutil
import signal
import zlib

import h5py
import numpy as np
import races
from program import qrace_json, synthetic

MEAN = '[guarantee]\ncriterion = "mean"\nloss_cap = 3\ntolerance = 0.1'
# kind: the status that it ends in, the head of its study, and options
KINDS = {
    "certified": ("certified", "", ()),
    "loose": ("certified", "[guarantee]\ntight_bound = false", ()),
    "median": ("certified", 'seed = 7\n[guarantee]\ncriterion = "median"\nabsolute_tolerance = 3e-2', ()),
    "lockstep": ("certified", '[race]\nrule = "lockstep"\nrun_timeout = "1h"', ()),
    "target": ("certified", "[guarantee]\ntarget_loss = 1.1", ()),
    "mean": ("certified", MEAN, ()),
    "none_qualifies": ("none_qualifies", "[guarantee]\ntarget_loss = 0.5", ()),
    "budget": ("budget", "", ()),
    "barely_begun": ("budget", "", ("--max-runs", "3")),
    "mean_budget": ("budget", MEAN, ("--max-runs", "60")),
    "halving": ("uncertified", '[race]\nrule = "halving"', ()),
    "halving_budget": ("budget", '[race]\nrule = "halving"', ("--max-runs", "125")),
    "exhaustive": ("uncertified", '[guarantee]\ncriterion = "max"\n[race]\nrule = "exhaustive"\ninstances = 9', ()),
}


def make_log(folder, kind="certified", **keys):
    status, head, options = KINDS[kind]
    study, log = races.write_study(folder, head=head, **keys), folder / "run.h5"
    if kind == "budget":  # One run short of the end, so that it has a bound.
        options = ("--max-runs", races.finish(study, folder / "whole.h5")["runs"] - 1)
    done = synthetic("run", study, "--log", log, "--json", *options)
    assert json.loads(done.stdout)["status"] == status
    return log


def live_then_interrupted(folder, stop=signal.SIGTERM):
    """Yields a log while its race is running, and again after `stop` has ended it."""
    log = folder / "run.h5"
    with races.racing(races.write_study(folder, seconds=0.02), log) as race:
        races.wait_for(lambda: log.exists() and len(races.stored_results(log)) > 30)
        assert qrace_json("status", log)["status"] == "running"
        yield log
        race.send_signal(stop)
        race.wait()
    assert qrace_json("status", log)["status"] == "interrupted"
    yield log


def counted_losses(log):
    with h5py.File(log) as file:
        runs = file["runs"]
        rows = zip(runs["candidate"][:], runs["instance"][:], runs["loss"][:], runs["counted"][:], strict=True)
        return {(candidate, instance): loss for candidate, instance, loss, counted in rows if counted}


@contextlib.contextmanager
def editing(log, copy):
    shutil.copy(log, copy)
    with h5py.File(copy, "r+") as file:
        yield file


def reseal(file):
    """Renews every seal by the rule in docs/formats.md, as a forger would."""
    for row, path in enumerate(file["seals/path"].asstr()):
        group, name = path.rsplit("/", 1)
        value = file[group].attrs[name] if name in file[group].attrs else file[path][:]
        if isinstance(value, str):
            data = value.encode()
        else:
            data = b"".join(text + b"\0" for text in value) if value.dtype == object else value.tobytes()
        file["seals/checksum"][row] = zlib.crc32(data)


def rewrite(group, name, change):
    """Replaces a column, whose length may change."""
    values = np.asarray(change(group[name][:]))
    del group[name]
    is_text = values.dtype.kind == "S"
    group.create_dataset(name, data=values.astype(h5py.string_dtype(length=values.itemsize)) if is_text else values)


def text_of(attribute):
    return attribute.decode() if isinstance(attribute, bytes) else attribute


def replace_text(group, name, old, new):
    text = text_of(group.attrs[name])
    assert old in text
    group.attrs[name] = text.replace(old, new)
