import json
import math

import pytest

import suffice as sf

#: Format version 1, which every later release must open.
VERSION_1 = """{"format": "suffice", "version": 1, "model": {"family": "Shifted", "arguments": {
 "model": {"family": "NegativeBinomial", "arguments": {"mean": 0.1, "size": {"float": "inf"}}},
 "loc": 2.0}}}"""


#: Exponential waits of 1, 2 and over 4, under a Gamma(2, 1) prior.
POSTERIOR_1 = """{"format": "suffice", "version": 1, "model": {"state": "Posterior", "parts": [
 {"family": "Exponential", "arguments": {"rate": null}},
 {"state": "dict", "parts": ["rate", {"family": "Gamma", "arguments": {"shape": 2, "scale": 1}}]},
 {"state": "Observed", "parts": [1, {"state": "Moments", "parts": [2.0, 1.5, 0.25, 0.0]},
  {"state": "Rows", "parts": [{"state": "array", "parts": [[4.0]]},
   {"state": "array", "parts": [[1.0]]}, {"state": "array", "parts": [[{"float": "inf"}]]}, false]},
  {"state": "tuple", "parts": [1.0, 4.0]}]}, 0, 0, []]}}"""
SUMMARY_1 = """{"format": "suffice", "version": 1, "model": {"state": "Summary", "parts": [
 {"family": "Gamma", "arguments": {"shape": null, "scale": null}},
 {"state": "LogMoments", "parts": [3.0, 2.3333333333333335, 0.15415067982725836]}, 0,
 {"state": "tuple", "parts": [1.0, 4.0]}, 1]}}"""


def test_posteriors_and_summaries_of_version_1_open(tmp_path):
    (tmp_path / "p.json").write_text(POSTERIOR_1)
    assert sf.load(tmp_path / "p.json").mean["rate"] == pytest.approx((2 + 2) / (1 + 7))
    (tmp_path / "s.json").write_text(SUMMARY_1)
    found = sf.fit(sf.Gamma(), sf.load(tmp_path / "s.json"))
    assert found.params == pytest.approx(sf.fit(sf.Gamma(), [1, 2, 4]).params)


def test_version_1_opens(tmp_path):
    (tmp_path / "m.json").write_text(VERSION_1)
    assert sf.load(tmp_path / "m.json") == sf.Shifted(sf.NegativeBinomial(0.1, math.inf), 2)


@pytest.mark.parametrize(
    "model",
    [
        sf.Gamma(shape=1 / 3),
        sf.Normal(5e-324, 1.7e308),
        sf.Categorical([0.1, 0.2, 0.7], ["中", 1, "1"]),
    ],
)
def test_round_trips_are_exact(model, tmp_path):
    sf.save(model, tmp_path / "m.json")
    assert sf.load(tmp_path / "m.json") == model
    json.loads((tmp_path / "m.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1[:90], "damaged"),
        ("[1, 2]", "not a model"),
        ("[" * 100_000, "damaged"),
        (VERSION_1.replace('"version": 1', '"version": 99'), "newer format version 99"),
        (VERSION_1.replace("0.1", "-0.1"), "damaged: .*mean must be"),
        (VERSION_1.replace('"mean": 0.1, ', ""), "damaged: NegativeBinomial needs"),
        (VERSION_1.replace("NegativeBinomial", "load"), "unknown family 'load'"),
    ],
    ids=range(7),
)
def test_damaged_and_newer_files_are_refused(text, message, tmp_path):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(sf.DataError, match=message):
        sf.load(tmp_path / "m.json")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    sf.save(sf.Normal(0, 1), tmp_path / "m.json")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        sf.save(sf.Normal(5, 5), tmp_path / "m.json")
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]
    assert sf.load(tmp_path / "m.json") == sf.Normal(0, 1)
