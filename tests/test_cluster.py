"""Fits on worker processes, and the commands on files that they stream."""

import os
import threading

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from conftest import CommandFailed
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import suffice as sf
from examples import COMPOSED, SEQUENTIAL
from suffice.data.threads import thread_count

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as own,
    ):
        yield own


def test_a_worker_killed_in_the_middle_changes_nothing(client, monkeypatch):
    truth = COMPOSED[7]
    x, options = truth.sample(4000, 0), {"start": truth, "tol": 0, "max_iter": 5}
    data, template = da.from_array(x, (400, 3)), truth._blanked()
    calm = sf.fit(template, data, "em", **options)
    assert_allclose(calm.history, sf.fit(template, x, "em", **options).history, 1e-12)
    before = client.run(os.getpid)

    def kill(_, text):
        if "step 2," in text:
            threading.Timer(0.01, os.kill, [min(before.values()), 9]).start()

    monkeypatch.setattr("suffice.core.progress.Progress.show", kill)
    shaken = sf.fit(template, data, "em", **options)
    assert (shaken.model, shaken.history) == (calm.model, calm.history)
    client.wait_for_workers(2)
    assert client.run(os.getpid) != before


def test_joblib_workers_share_the_cores():
    counts = joblib.Parallel(2)(joblib.delayed(thread_count)() for _ in range(2))
    assert sum(counts) <= max(thread_count(), 2)


@pytest.fixture
def table(tmp_path, rng):
    frame = pd.DataFrame({"x": SEQUENTIAL[1].sample(600, 0), "y": rng.gamma(3, 1, 600)})
    frame["id"], frame["t"] = np.arange(600) % 8, np.arange(600)
    frame["kind"], frame["note"] = np.where(frame.id < 4, "low", "high"), "=1+1"
    frame["y"] += 3 * (frame.id < 4)
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=100)
    return frame


@pytest.fixture
def streaming(monkeypatch):
    def begin():
        monkeypatch.setattr("suffice.cli.source.LARGE", 100)
        monkeypatch.setattr("suffice.data.files.pieces.TEXT_BYTES", 6000)
        monkeypatch.setattr("suffice.data.streams.streamed_rows.MOST_GATHERED", 0)

    return begin


def numbers(record):
    if isinstance(record, dict | list):
        kept = (
            [v for k, v in record.items() if k not in ("se", "interval", "notes")]
            if isinstance(record, dict)
            else record
        )
        return [number for item in kept for number in numbers(item)]
    return [record] if isinstance(record, int | float) else []


COMMANDS = {
    "fit": "-c y -f gamma,weibull --weights t",
    "bayes": "-c y -f gamma",
    "mixture": "-c x,y -k 2 --labels kind",
    "hmm": "-c x -k 2 --sequence id --order t",
    "classify": "-c x,y --label kind --model lda",
    "project": "-c x,y --method fisher --label kind",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_stream_large_files_here_or_on_a_cluster(command, table, run, streaming, client):
    options = [*COMMANDS[command].split(), "--json"]
    expected = numbers(run(command, "t.csv", *options))
    streaming()
    assert_allclose(numbers(run(command, "t.csv", *options)), expected, 1e-3, 1e-4)
    remote = run(command, "t.parquet", *options, "--scheduler", client.scheduler.address)
    assert_allclose(numbers(remote), expected, 1e-3, 1e-4)


@pytest.mark.parametrize(
    "making",
    [
        "classify t.csv -c x,y --label kind --model lda",
        "hmm t.csv -c x -k 2 --sequence id --order t --forecast 1",
        "hmm t.csv -c y -k 1 --sequence id --order t --label kind --folds 2",
    ],
)
def test_apply_streams_and_keeps_each_row_in_its_place(making, table, run, streaming):
    run(*making.split(), "--save", "m.json")
    run("apply", "m.json", "t.csv", "-o", "whole.csv")
    streaming()
    run(*making.split(), "--save", "m.json")
    for name, read in ("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet):
        run("apply", "m.json", "t.csv", "-o", name)
        found, expected = (
            read(name).drop(columns="note"),
            pd.read_csv("whole.csv").drop(columns="note"),
        )
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)
    assert set(pd.read_csv("out.csv").note) == {"'=1+1"}


def test_a_failure_far_down_leaves_the_earlier_output(table, run, streaming, tmp_path):
    sf.save(sf.Normal(0, 1), "m.json")
    table.assign(x=[*table.x[:-1], "oops"]).to_csv("t.csv", index=False)
    (tmp_path / "out.csv").write_text("earlier")
    streaming()
    with pytest.raises(CommandFailed, match="line 601"):
        run("apply", "m.json", "t.csv", "-c", "x", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert not list(tmp_path.glob(".suffice*"))


def test_late_cells_and_reordered_parts_give_what_one_file_does(table, run, streaming, tmp_path):
    late = table.index >= 500
    table = table.assign(code=table.id.astype(str).mask(late, "other"), late=table.y.where(late))
    table.to_csv("t.csv", index=False)
    (tmp_path / "parts").mkdir()
    table[:300].to_csv("parts/1.csv", index=False)
    table[300:][table.columns[::-1]].to_csv("parts/2.csv", index=False)

    def results(name):
        run("classify", name, "-c", "x,y", "--label", "code", "--model", "lda", "--save", "m.json")
        run("apply", "m.json", name, "-o", "out.parquet")
        return pd.read_parquet("out.parquet")

    expected = results("t.csv")
    streaming()
    pd.testing.assert_frame_equal(results("parts"), expected)


def test_a_refusal_leaves_no_traceback_on_the_workers(client):
    with pytest.raises(sf.DataError, match="row 2 of partition 0: Gamma takes"):
        sf.fit(sf.Gamma(), da.from_array(2.0 - np.arange(100), 10))
    kinds = client.cluster.scheduler.task_prefixes.values()
    assert {state for kind in kinds for state in kind.state_counts} & {"memory", "erred"} == {
        "memory"
    }


def test_folds_dealt_batch_by_batch_hold_out_each_row_once(table, run, streaming, monkeypatch):
    streaming()
    monkeypatch.setattr("suffice.inference.streamed_classes._DEALT_TOGETHER", 0)
    found = run("classify", "t.csv", *COMMANDS["classify"].split(), "--json")["models"][0]
    assert np.sum(found["confusion"], axis=1).tolist() == [300, 300]


def test_dask_knows_how_large_converted_partitions_are():
    from dask.sizeof import sizeof

    x = da.random.default_rng(0).normal(size=(20_000, 3), chunks=(10_000, 3))
    rows = sf.MultivariateNormal()._prepare(x, None)[1]
    assert 240_000 <= sizeof(rows.stream.pieces[0].compute()) < 500_000
