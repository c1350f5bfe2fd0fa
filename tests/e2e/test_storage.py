"""The same events give the same data however a file stores them, and a file that cannot give them is refused."""

import contextlib
import fcntl

import h5py
import numpy as np
import pytest
from program import qrace
from studies import EVENTS, load, refusal, showers, write_file, write_study

DATA = showers()


def stored(dtype="f4", **storage):
    def write(folder):
        write_file(folder / "data.h5", {name: values.astype(dtype) for name, values in DATA.items()}, **storage)
        return {}

    return write


def odd_chunks(folder):
    with h5py.File(folder / "data.h5", "w", libver="latest", userblock_size=512) as file:
        file.create_dataset("deposits", data=DATA["deposits"], chunks=(7, 4, 3), maxshape=(None, 6, 7))
        file["energy"] = DATA["energy"][:, None]
    return {}


def flat(folder):
    write_file(folder / "data.h5", DATA | {"deposits": DATA["deposits"].reshape(EVENTS, -1)})
    return {"shape": [6, 7]}


def one_channel_last(folder):
    write_file(folder / "data.h5", DATA | {"deposits": DATA["deposits"][..., None]})
    return {}


def groups_and_links(folder):
    write_file(folder / "other.h5", {"truth/E [GeV]": DATA["energy"]})
    with h5py.File(folder / "data.h5", "w") as file:
        file["run 1/ecal/cells"] = DATA["deposits"]
        file["latest"] = h5py.SoftLink("/run 1/ecal")
        file["truth"] = h5py.ExternalLink("other.h5", "/truth")
    return {"inputs": "/latest/cells", "target": "truth/E [GeV]"}


def table(folder):
    rows = np.zeros(EVENTS, [("name", "S5"), ("cells", ">f8", (6, 7)), ("truth", [("id", "i1"), ("energy", "u2")])])
    rows["cells"], rows["truth"]["energy"] = DATA["deposits"], DATA["energy"]
    write_file(folder / "data.h5", {"events": rows}, compression="lzf")
    return {"inputs": "events/cells", "target": "events/truth/energy"}


def several_files(folder):
    for name, part in {"part_a.h5": slice(25), "part_b.h5": slice(25, None)}.items():
        write_file(folder / name, {key: values[part] for key, values in DATA.items()}, compression="lzf")
    return {"path": "part_*.h5"}


def virtual(folder):
    several_files(folder)
    with h5py.File(folder / "data.h5", "w") as file:
        for name, values in DATA.items():
            layout = h5py.VirtualLayout(values.shape, "f4")
            layout[:25] = h5py.VirtualSource("part_a.h5", name, values[:25].shape)
            layout[25:] = h5py.VirtualSource("part_b.h5", name, values[25:].shape)
            file.create_virtual_dataset(name, layout)
    return {}


def packed(folder):
    with h5py.File(
        write_file(folder / "data.h5", {n: (2 * v - 10).astype("i2") for n, v in DATA.items()}), "a"
    ) as file:
        for dataset in file.values():
            dataset.attrs.update(scale_factor=np.float32(0.5), add_offset=[5.0], _FillValue=np.int16([-32767]))
    return {}


def events_last(folder):
    write_file(folder / "data.h5", {"deposits": DATA["deposits"].T, "energy": DATA["energy"][None]}, chunks=True)
    return {"events_last": True}


def row_vector(folder):
    write_file(folder / "data.h5", DATA | {"energy": DATA["energy"][None]})
    return {}


def external(folder):
    with h5py.File(write_file(folder / "data.h5", {"energy": DATA["energy"]}), "a") as file:
        parts = [(folder / "a.raw", 8, 1000), (folder / "b.raw", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("deposits", data=DATA["deposits"], external=parts)
    return {}


FORMS = {
    **{dtype: stored(dtype) for dtype in ("f4", "f2", "f8", ">f4", ">f8", "g", "u1", ">i2", "i8")},
    "gzip": stored(compression="gzip", shuffle=True),
    "lzf": stored(compression="lzf"),
    "checksummed": stored("f8", compression="lzf", shuffle=True, fletcher32=True),
    "scaleoffset": stored("i4", scaleoffset=0),
    **{
        form.__name__: form
        for form in (odd_chunks, flat, one_channel_last, groups_and_links, table, several_files, virtual)
    },
    **{form.__name__: form for form in (packed, events_last, row_vector, external)},
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return load(folder, **FORMS["f4"](folder))


@pytest.mark.parametrize("form", FORMS)
def test_every_storage_form_gives_the_same_data(tmp_path, plain, form):
    folder = tmp_path / "données [1]"
    folder.mkdir()
    data = load(folder, **FORMS[form](folder))
    assert data["cells"] == DATA["deposits"].ravel().tolist()
    assert data["targets"] == DATA["energy"].tolist()
    for key in ("shape", "pool", "test", "fingerprint"):
        assert data[key] == plain[key]


def test_the_fingerprint_never_changes_and_sees_any_value(tmp_path):
    data = {"deposits": np.arange(120.0).reshape(10, 3, 4), "energy": np.arange(10.0)}

    def fingerprint(**changes):
        write_file(tmp_path / "data.h5", data | changes)
        return load(tmp_path)["fingerprint"]

    assert fingerprint() == 16352061149326442575
    others = [
        fingerprint(energy=data["energy"][::-1]),
        fingerprint(deposits=data["deposits"].reshape(10, 4, 3)),
        fingerprint(deposits=np.where(data["deposits"] == 119, 119.00001, data["deposits"])),
    ]
    assert len({fingerprint(), *others}) == 4


def test_values_cross_the_blocks_in_which_they_are_read(tmp_path):
    cells = np.random.default_rng(2).normal(size=(700, 200))
    write_file(tmp_path / "data.h5", {"deposits": cells, "energy": np.arange(700)}, chunks=True, compression="lzf")
    assert load(tmp_path)["cells"] == cells.astype("f4").ravel().tolist()


def test_a_truncated_file_is_refused(tmp_path):
    path = write_file(tmp_path / "data.h5", DATA)
    path.write_bytes(path.read_bytes()[:-2000])
    assert "data.h5: this HDF5 file is truncated" in refusal(tmp_path)


def test_a_damaged_chunk_is_refused(tmp_path):
    path = write_file(tmp_path / "data.h5", DATA, fletcher32=True)
    with h5py.File(path) as file:
        offset = file["deposits"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as raw:
        raw.seek(offset)
        raw.write(b"oops")
    assert '"deposits" cannot be read between events 0 and 59' in refusal(tmp_path)


def test_a_missing_filter_is_named(tmp_path):
    with h5py.File(write_file(tmp_path / "data.h5", {"energy": DATA["energy"]}), "a") as file:
        cells = file.create_dataset("deposits", (EVENTS, 4), "f4", compression=32015, allow_unknown_filter=True)
        cells.id.write_direct_chunk((0, 0), b"packed")
    message = refusal(tmp_path)
    assert '"deposits" needs HDF5 filter 32015' in message
    assert "HDF5_PLUGIN_PATH" in message


def test_values_that_hdf5_would_make_up_are_refused(tmp_path):
    virtual(tmp_path)
    (tmp_path / "part_b.h5").unlink()
    assert 'is virtual, and its source "deposits" in part_b.h5 cannot be opened' in refusal(tmp_path)
    with h5py.File(write_file(tmp_path / "data.h5", {"energy": DATA["energy"]}), "a") as file:
        file.create_dataset("deposits", (EVENTS, 4), "f4")
    assert '"deposits" was created and never written' in refusal(tmp_path)


def test_virtual_sources_are_found_under_any_of_the_prefixes(tmp_path, plain, monkeypatch):
    virtual(tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / f"part_{name}.h5").rename(tmp_path / name / f"part_{name}.h5")
    monkeypatch.setenv("HDF5_VDS_PREFIX", f"{tmp_path / 'a'}:{tmp_path / 'b'}")
    assert load(tmp_path)["fingerprint"] == plain["fingerprint"]


def test_a_truncated_external_file_is_refused(tmp_path):
    external(tmp_path)
    (tmp_path / "b.raw").write_bytes((tmp_path / "b.raw").read_bytes()[:-4])
    assert "b.raw, which is truncated" in refusal(tmp_path)


def test_masked_values_are_refused_or_cut(tmp_path):
    packed(tmp_path)
    with h5py.File(tmp_path / "data.h5", "a") as file:
        file["deposits"][7, 2, 3] = -32767
    assert '"deposits" is missing (its _FillValue or missing_value) at event 7' in refusal(tmp_path)
    assert load(tmp_path, cut="sum(deposits) >= 0")["targets"] == np.delete(DATA["energy"], 7).tolist()


def test_events_on_the_last_axis_are_named_as_the_cause(tmp_path):
    events_last(tmp_path)
    assert "set events_last = true" in refusal(tmp_path)
    write_file(tmp_path / "data.h5", {"deposits": DATA["energy"][None] ** 2, "energy": DATA["energy"][None]})
    assert "set events_last = true" in refusal(tmp_path)


def test_events_on_the_last_axis_cross_the_blocks_in_which_they_are_read(tmp_path):
    cells = np.random.default_rng(2).normal(size=(9000, 2, 3, 2))
    write_file(tmp_path / "data.h5", {"deposits": cells.T, "energy": np.arange(9000)})
    assert load(tmp_path, events_last=True, layers_last=True)["cells"] == cells.astype("f4").ravel().tolist()


def test_a_damaged_lzf_chunk_is_refused(tmp_path):
    with h5py.File(write_file(tmp_path / "data.h5", {"energy": DATA["energy"]}), "a") as file:
        cells = file.create_dataset("deposits", (EVENTS, 4), "f4", chunks=(EVENTS, 4), compression="lzf")
        cells.id.write_direct_chunk((0, 0), b"\x1fshort")
    assert '"deposits" cannot be read between events 0 and 59' in refusal(tmp_path)


def test_booleans_may_be_bit_fields(tmp_path):
    flags = (np.arange(EVENTS) % 2).astype("u1")
    with h5py.File(write_file(tmp_path / "data.h5", DATA), "a") as file:
        dataset = h5py.h5d.create(file.id, b"flag", h5py.h5t.STD_B8LE, h5py.h5s.create_simple((EVENTS,)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, flags, h5py.h5t.STD_B8LE)
    assert load(tmp_path, target="flag", loss="logistic")["targets"] == flags.tolist()


@pytest.mark.parametrize("form", [virtual, groups_and_links])
def test_no_file_is_locked_to_read_it(tmp_path, plain, form):
    keys = form(tmp_path)
    with contextlib.ExitStack() as stack:
        for path in tmp_path.glob("*.h5"):
            fcntl.flock(stack.enter_context(path.open()), fcntl.LOCK_EX)
        assert load(tmp_path, **keys)["fingerprint"] == plain["fingerprint"]


def test_a_broken_link_names_its_target(tmp_path):
    keys = groups_and_links(tmp_path)
    (tmp_path / "other.h5").unlink()
    assert 'is a link to "/truth" in other.h5, which cannot be opened' in refusal(tmp_path, **keys)


def test_data_too_big_for_memory_are_refused_unread(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.create_dataset("deposits", (10**9, 100, 100), "f4", chunks=True, fillvalue=1)
        file.create_dataset("energy", (10**9,), "f4", chunks=True, fillvalue=1)
    assert '"deposits" takes 40 TB of memory' in refusal(tmp_path)


def test_every_storage_form_gives_the_same_losses(tmp_path):
    network = '[[candidates]]\nfamily = "network"\nlayers = "conv4 +sum dense4"\nepochs = 2\n'
    losses = set()
    for name, form in FORMS.items():
        folder = tmp_path / name
        folder.mkdir()
        qrace("run", write_study(folder, network, **form(folder)), "--log", folder / "run.h5", "--max-runs", 2)
        with h5py.File(folder / "run.h5") as log:
            runs = log["runs"]
            losses.add(tuple(runs["loss"][:][np.argsort(runs["instance"])][:2]))
    assert len(losses) == 1
    assert np.isfinite(losses.pop()).all()
