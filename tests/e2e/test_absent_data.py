"""HDF5 reads what was never written as a fill value. No such event is trained on, and truly empty ones are."""

import h5py
import numpy as np
import pytest
from studies import load, refusal, write_file

EVENTS = 1000
RANDOM = np.random.default_rng(5)
DATA = {
    "deposits": RANDOM.random((EVENTS, 2, 3, 3), "f4"),
    "energy": 1 + RANDOM.random(EVENTS, "f4"),
    "angle": RANDOM.random(EVENTS, "f4"),
    "label": (np.arange(EVENTS) < 500).astype("i1"),
}


def write_part(folder, name, events, **storage):
    others = {key: values for key, values in DATA.items() if key != name}
    with h5py.File(write_file(folder / "data.h5", others), "a") as file:
        file.create_dataset(name, DATA[name].shape, DATA[name].dtype, **storage)[events] = DATA[name][events]


def write_virtual(folder, source, mappings):
    write_file(folder / "source.h5", {"part": source})
    layout = h5py.VirtualLayout(DATA["deposits"].shape, "f4")
    for part in mappings:
        layout[part] = h5py.VirtualSource("source.h5", "part", DATA["deposits"].shape)[part]
    with h5py.File(write_file(folder / "data.h5", {"energy": DATA["energy"]}), "a") as file:
        file.create_virtual_dataset("deposits", layout)


@pytest.mark.parametrize("name", ["deposits", "energy", "angle"])
@pytest.mark.parametrize("storage", [{}, {"chunks": True}, {"chunks": True, "fillvalue": -1}])
@pytest.mark.parametrize("written", [np.s_[:500], np.s_[:992], np.r_[:300, 320:EVENTS]])
def test_a_dataset_that_is_partly_written_is_refused(tmp_path, name, storage, written):
    write_part(tmp_path, name, written, **storage)
    message = refusal(tmp_path, scalars="angle")
    assert f'"{name}" ' in message
    assert "never written" in message


def test_a_cut_can_drop_what_was_not_written(tmp_path):
    write_part(tmp_path, "energy", np.s_[:500])
    assert load(tmp_path, cut="energy > 0")["targets"] == DATA["energy"][:500].tolist()


def test_a_few_empty_events_are_ordinary_and_more_can_be_declared(tmp_path):
    def write(every):
        cells = DATA["deposits"].copy()
        cells[::every] = 0
        write_file(tmp_path / "data.h5", DATA | {"deposits": cells})
        return cells.transpose(0, 2, 3, 1).ravel().tolist()

    assert write(every=50) == load(tmp_path)["cells"]
    assert "is empty in 20 of 1,000 events" in refusal(tmp_path, max_empty_events=0)
    cells = write(every=5)
    assert "set max_empty_events = 0.2" in refusal(tmp_path)
    assert load(tmp_path, max_empty_events=0.2)["cells"] == cells


def test_zeros_that_are_meant_are_read(tmp_path):
    layer = DATA["deposits"][:, 0] * (RANDOM.random((EVENTS, 1, 1)) < 0.1)
    write_file(tmp_path / "data.h5", DATA | {"back": layer, "overflow": np.zeros(EVENTS)})
    data = load(tmp_path, inputs=["deposits", "back"], scalars="overflow", target="label", loss="logistic")
    assert data["targets"] == DATA["label"].tolist()


def test_labels_in_no_written_chunk_are_refused(tmp_path):
    write_part(tmp_path, "label", np.s_[:500], chunks=(100,))
    assert "all zeros for 500 events in a row" in refusal(tmp_path, target="label", loss="logistic")


@pytest.mark.parametrize(
    ("events", "mappings", "cause"),
    [
        (EVENTS, [np.s_[:, 0]], "has a source for only 9,000 of its 18,000 values"),
        (EVENTS, [np.s_[::2]], "has a source for only 9,000 of its 18,000 values"),
        (EVENTS - 1, [np.s_[:]], "is shorter than the part that is mapped"),
        (EVENTS - 1, [np.s_[:500], np.s_[500:]], "is shorter than the part that is mapped"),
    ],
)
def test_a_virtual_dataset_needs_a_source_for_every_value(tmp_path, events, mappings, cause):
    write_virtual(tmp_path, DATA["deposits"][:events], mappings)
    assert cause in refusal(tmp_path)


def test_the_sources_of_a_virtual_dataset_may_interleave(tmp_path):
    write_virtual(tmp_path, DATA["deposits"], [np.s_[::2], np.s_[1::2]])
    assert load(tmp_path)["cells"] == DATA["deposits"].transpose(0, 2, 3, 1).ravel().tolist()
