"""The metrics that a race logs, against numpy and scikit-learn on the exported model's predictions."""

import itertools
import json

import h5py
import numpy as np
import pytest
from program import qrace, qrace_json
from sklearn.metrics import log_loss, roc_auc_score, roc_curve
from studies import probe, refusal, write_file, write_study

EVENTS = 3000
EDGES = [0.1, 0.4, 0.7, 0.95]
NETWORK = '[[candidates]]\nfamily = "network"\nlayers = "dense4"\nepochs = 3\nlearning_rate = 0.03\n'
BOOSTED = '[[candidates]]\nfamily = "vpboost"\nlearners = 2\n'
ONCE = '[race]\nrule = "exhaustive"\ninstances = 1\n'


@pytest.fixture
def events(tmp_path):
    random = np.random.default_rng(3)
    cells = random.random((EVENTS, 6))
    total = cells.sum(axis=1)
    values = {
        "deposits": cells,
        "energy": 2 * total * np.exp(0.1 * random.standard_t(5, EVENTS)),
        "label": np.where(cells[:, 0] + cells[:, 1] + 0.3 * random.normal(size=EVENTS) > 1.1, 22, 11),
        "angle": random.random(EVENTS),
        "weight": random.exponential(size=EVENTS) * (random.random(EVENTS) > 0.1),
    }
    values = {name: column.astype("f4") for name, column in values.items()}
    write_file(tmp_path / "data.h5", values)
    return {name: column.astype("f8") for name, column in values.items()}


def train_once(folder, candidate=NETWORK, **data):
    """The run's raced and extra metrics, its profile, the log's record of the data, the split and the predictions."""
    study, log = write_study(folder, ONCE + candidate, **data), folder / "run.h5"
    qrace("run", study, "--log", log)
    qrace("export", log, "--out", folder / "model.h5")
    qrace("predict", folder / "model.h5", folder / "data.h5", "--out", folder / "predicted.h5")
    with h5py.File(log) as file, h5py.File(folder / "predicted.h5") as predicted:
        found = {name: column[0] for name, column in file["metrics"].items()} | {data["metric"]: file["runs/loss"][0]}
        kinds = list(file["records/kind"].asstr()[:])
        summary = json.loads(file["records/body"][kinds.index("data")])
        outputs = predicted["predictions" if "predictions" in predicted else "probabilities"][:].astype("f8")
        return found, file["profiles/value"][:], summary, probe(study, "values"), outputs


def sigma_eff(values, weights):
    order = np.argsort(values)
    values, held = values[order], np.r_[0, np.cumsum(weights[order])]
    ends = np.searchsorted(held, held[:-1] + 0.683 * held[-1] * (1 - 1e-12))
    whole = ends <= len(values)
    return (values[ends[whole] - 1] - values[whole]).min() / 2


def iqr(values, weights):
    low, high = np.quantile(values, [0.25, 0.75], weights=weights, method="inverted_cdf")
    return high - low


def bias(values, weights):
    return abs(np.average(values, weights=weights))


def rmse(values, weights):
    return np.sqrt(np.average(values**2, weights=weights))


def masks(column):
    return [(low <= column) & (column < high) for low, high in itertools.pairwise(EDGES)]


@pytest.mark.parametrize(("candidate", "weighted"), [(NETWORK, True), (BOOSTED, False)], ids=["network", "vpboost"])
def test_metrics_of_residuals_agree_with_numpy(tmp_path, events, candidate, weighted):
    pytest.importorskip("numpy", "2")  # For weighted quantiles.
    plain = {f"{kind}_{one.__name__}": one for kind in ("absolute", "relative") for one in (sigma_eff, iqr, bias)}
    plain |= {"rmse": rmse, "relative_rmse": rmse}
    names = [form.format(name) for name in plain for form in ("{}", "mean_of_bins({})", "worst_bin({})")]
    keys = {"loss": "relative_mae", "metric": "sigma_eff", "extra_metrics": names, "bin_by": "angle", "bins": EDGES}
    found, profile, summary, split, outputs = train_once(
        tmp_path, candidate, **keys, **({"weight": "weight"} if weighted else {})
    )
    test = split["test"]
    truth, weights = events["energy"][test], events["weight"][test] if weighted else np.ones(len(test))
    errors = outputs.ravel()[test] - truth
    for name, statistic in plain.items():
        values = errors / truth if name.startswith("relative") else errors
        by_bin = [statistic(values[mask], weights[mask]) for mask in masks(events["angle"][test])]
        assert found[name] == pytest.approx(statistic(values, weights), rel=1e-4, abs=1e-6)
        assert found[f"mean_of_bins({name})"] == pytest.approx(np.mean(by_bin), rel=1e-4, abs=1e-6)
        assert found[f"worst_bin({name})"] == pytest.approx(max(by_bin), rel=1e-4, abs=1e-6)
    assert found["sigma_eff"] == found["relative_sigma_eff"]

    pool = np.sort(events["energy"][split["pool"]])
    bins = np.digitize(truth, pool[np.arange(1, 8) * len(pool) // 8])
    parts = [(errors[bins == i] / truth[bins == i], weights[bins == i]) for i in range(8)]
    expected = [np.average(values, weights=shares) for values, shares in parts] + [sigma_eff(*part) for part in parts]
    assert profile == pytest.approx(expected, abs=1e-5)
    scaled_sum = events["deposits"].sum(axis=1)[test] * 2
    assert "sum of the cells" in summary["baseline"]["name"]
    assert summary["baseline"]["value"] == pytest.approx(sigma_eff(scaled_sum / truth - 1, weights), rel=0.05)


@pytest.mark.parametrize("loss", ["logistic", "cross_entropy"])
def test_metrics_of_a_classifier_agree_with_scikit_learn(tmp_path, events, loss):
    names = ["rejection(0.8)", "worst_bin(auc)", "mean_of_bins(rejection(0.8))", "logistic"]
    keys = {"target": "label", "loss": loss, "metric": "auc", "weight": "weight", "bin_by": "angle", "bins": EDGES}
    found, profile, summary, split, outputs = train_once(tmp_path, extra_metrics=names, **keys)
    test = split["test"]
    signal, weights, scores = events["label"][test] == 22, events["weight"][test], outputs[test, 1]

    def auc(mask=...):
        return roc_auc_score(signal[mask], scores[mask], sample_weight=weights[mask])

    def passing(efficiency, mask=...):
        background, kept, _ = roc_curve(
            signal[mask], scores[mask], sample_weight=weights[mask], drop_intermediate=False
        )
        return background[np.argmax(kept >= efficiency)]

    bins = masks(events["angle"][test])
    assert found["auc"] == pytest.approx(auc(), rel=1e-4) and found["auc"] > 0.8
    assert found["rejection(0.8)"] == pytest.approx(1 / passing(0.8), rel=1e-4)
    assert found["worst_bin(auc)"] == pytest.approx(min(map(auc, bins)), rel=1e-4)
    assert found["mean_of_bins(rejection(0.8))"] == pytest.approx(np.mean([1 / passing(0.8, mask) for mask in bins]))
    assert found["logistic"] == pytest.approx(log_loss(signal, scores, sample_weight=weights), rel=1e-4)
    assert profile[4:] == pytest.approx([passing(efficiency) for efficiency in summary["profiles"]["x"][4:]], rel=1e-4)


@pytest.mark.usefixtures("events")
def test_the_highest_auc_wins_and_its_bound_on_new_events_is_below_it(tmp_path):
    rest = "[race]\nconfirm_runs = 40\n" + NETWORK.replace("0.03", "[1e-6, 0.03]").replace("= 3", "= 12")
    study = write_study(tmp_path, rest, target="label", loss="logistic", metric="auc", train_size=600)
    result = qrace_json("run", study, "--log", tmp_path / "run.h5")
    assert result["parameters"]["learning_rate"] == 0.03 and result["loss_bound"] > 0.75
    assert 0.55 < result["new_events"]["loss_bound"] < result["new_events"]["estimate"] < 1
    assert "AUC" in result["citation"] and qrace_json("verify", tmp_path / "run.h5")["verified"]


@pytest.mark.usefixtures("events")
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metric": "sigma_ef"}, 'did you mean "sigma_eff"'),
        ({"metric": "auc"}, "judges a classifier"),
        ({"metric": "rejection(90)"}, "as a fraction"),
        ({"bins": 4}, "needs a metric that is taken by bins"),
        ({"metric": "worst_bin(iqr)", "bins": [3, 2]}, "rising order"),
        ({"metric": "worst_bin(iqr)", "bins": [2, 9, 500, 600]}, "bin from 500 to 600"),
        ({"metric": "worst_bin(iqr)", "bin_by": "deposits"}, "not one value"),
        ({"metric": "relative_bias", "target": "weight"}, "divides by it"),
        ({"metric": "worst_bin(auc)", "target": "label", "loss": "logistic"}, "bin_by"),
        ({"weight": "weight", "max_weight": 1}, 'above the "max_weight"'),
        ({"metric": "iqr", "rest": '[guarantee]\ndirection = "maximize"\n' + NETWORK}, "lower value"),
    ],
)
def test_a_metric_that_cannot_be_had_is_refused(tmp_path, keys, message):
    assert message in refusal(tmp_path, **keys)
