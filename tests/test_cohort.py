"""Cohorts, on a real scheduler with worker processes on loopback."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import braque as bq
from braque._cohort import _ledger
from braque.cli import main

NAMES = ["a", "b", "c", "d"]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def finished(client, tmp_path_factory):
    """A folder with four slides, and their results in `out`."""
    folder = tmp_path_factory.mktemp("cohort")
    for seed, name in enumerate(NAMES):
        slide = bq.datasets.lymph_node(800 + 100 * seed, 20, random_state=seed)
        (slide[slide.obs["label"] != "Macrophage"].copy() if name == "d" else slide).write_h5ad(folder / f"{name}.h5ad")
    cohort(folder, client)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def cohort(folder, client, out="out", **options):
    return bq.cohort(folder.glob("*.h5ad"), folder / out, scheduler=client, sample_size=2000, **options)


def labels(out):
    return pd.concat([ad.read_h5ad(out / f"{name}.h5ad").obs[["braque", "braque_confidence"]] for name in NAMES])


def times_written(out):
    return {name: (out / f"{name}.h5ad").stat().st_mtime_ns for name in NAMES if (out / f"{name}.h5ad").exists()}


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_clusters_mean_the_same_on_each_slide_and_the_tables_cover_all_cells(finished):
    out = finished / "out"
    together = ad.concat({name: ad.read_h5ad(out / f"{name}.h5ad") for name in NAMES}, label="slide", index_unique="-")
    scores = bq.metrics.f1_by_label(together.obs["label"], together.obs["braque"])
    # These 20 markers hardly tell the two endothelia apart, and as one cluster they score 0.86.
    assert scores["f1"]["Blood endothelium"] > 0.85
    assert scores["f1"][scores["share"] > 0.02].drop("Blood endothelium").min() > 0.9
    assert scores["f1"][scores["share"] > 0.02].mean() > 0.95

    counts = pd.read_csv(out / "slide_clusters.csv", index_col="slide")
    expected = pd.crosstab(together.obs["slide"], together.obs["braque"].astype(object).fillna("novel"))
    np.testing.assert_array_equal(counts[expected.columns], expected)

    bq.tl.rank_markers_effect_size(together)
    exact = bq.get.markers(together).set_index(["group", "marker"])
    pooled = (
        pd.read_csv(out / "cluster_markers.csv", dtype={"group": str}).set_index(["group", "marker"]).loc[exact.index]
    )
    np.testing.assert_allclose(pooled["effect_size"], exact["effect_size"], rtol=1e-4)
    np.testing.assert_allclose(pooled["auroc"], exact["auroc"], atol=0.005)
    page = (out / "report.html").read_text("utf-8")
    assert f'"labelled":{together.obs["braque"].notna().sum()}' in page
    assert f"{counts['novel'].sum():,} cells novel" in page


def test_resumes_and_redoes_only_what_changed(folder, client):
    out = folder / "out"
    before = times_written(out)
    (out / "b.h5ad").unlink()
    cohort(folder, client)
    assert [name for name, when in times_written(out).items() if when != before[name]] == ["b"]

    cohort(folder, client, n_clusters=3)
    assert labels(out)["braque"].nunique() == 3

    changed, stamp = ad.read_h5ad(folder / "a.h5ad"), (folder / "a.h5ad").stat()
    changed.X = changed.X[::-1].copy()
    changed.write_h5ad(folder / "a.h5ad")
    os.utime(folder / "a.h5ad", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    cohort(folder, client, n_clusters=3)
    np.testing.assert_array_equal(ad.read_h5ad(out / "a.h5ad").X, changed.X)


def test_names_reach_every_slide_even_one_that_lacks_the_cluster(folder, client):
    pooled = ad.read_h5ad(folder / "out" / "cohort.h5ad")
    slide, other = (ad.read_h5ad(folder / "out" / f"{name}.h5ad") for name in "da")
    absent = other.obs["braque"][other.obs["label"] == "Macrophage"].mode()[0]
    identity = pooled.uns["cell_type"]["clustering"]
    names = pd.DataFrame({"cluster": ["0", absent], "name": ["first", "eater"], "clustering": identity})
    bq.tl.annotate(slide, names=names)
    assert (slide.obs["cell_type"][slide.obs["braque"] == "0"] == "first").all()

    cohort(folder, client, names=names)
    named = ad.read_h5ad(folder / "out" / "a.h5ad").obs
    assert (named["cell_type_status"] == "confirmed").equals(other.obs["braque"].isin(["0", absent]))
    assert (named["cell_type"][other.obs["braque"] == absent] == "eater").all()


def test_types_that_are_ruled_out_reach_no_slide(folder, client):
    def has_b_cells():
        return ad.read_h5ad(folder / "out" / "a.h5ad").obs["cell_type"].str.contains("B cell").any()

    assert has_b_cells()
    cohort(folder, client, absent="B cell")
    assert not has_b_cells()


def test_names_stay_with_their_cells_in_later_runs(folder, client):
    def confirmed(name, where="out"):
        obs = ad.read_h5ad(folder / where / f"{name}.h5ad").obs
        return obs.loc[obs["cell_type_status"] == "confirmed", ["cell_type", "artefact"]].astype(object)

    out = folder / "out"
    cohort(folder, client, names={"0": "first", "1": "artefact"})
    named, written = {name: confirmed(name) for name in NAMES}, times_written(out)
    assert set(named["a"]["cell_type"]) == {"first", "artefact"}
    cohort(folder, client)
    assert times_written(out) == written

    # A dropped slide changes the model. A table for the last model's clusters still finds its cells.
    before = ad.read_h5ad(out / "a.h5ad")
    late = pd.DataFrame({"cluster": ["2"], "name": ["late"], "clustering": before.uns["cell_type"]["clustering"]})
    (folder / "d.h5ad").unlink()
    pooled = cohort(folder, client, n_clusters=4, names=late)
    assert list(times_written(out)) == ["a", "b", "c"]
    pd.testing.assert_frame_equal(confirmed("d", "out/earlier"), named["d"])
    pd.testing.assert_frame_equal(confirmed("a").loc[named["a"].index], named["a"])
    assert set(confirmed("a")["cell_type"][before.obs_names[before.obs["braque"] == "2"]]) == {"late"}
    assert {"first", "late"} <= set(pooled.obs["cell_type"])

    cohort(folder, client, n_clusters=4, names={"0": "renamed"})
    after = ad.read_h5ad(out / "a.h5ad").obs
    assert (after["cell_type"] == "renamed")[after["braque"] == "0"].all()


def test_work_is_redone_when_the_code_changes(monkeypatch):
    before = _ledger.digest("fit")
    monkeypatch.setattr(_ledger.Path, "read_bytes", lambda *_: b"other code")
    monkeypatch.setattr(_ledger, "_code_digest", _ledger._code_digest.__wrapped__)
    assert _ledger.digest("fit") != before


def test_never_replaces_an_input_or_a_result_that_the_user_changed(folder, client):
    with pytest.raises(ValueError, match="over an input"):
        cohort(folder, client, out=".", force=True)
    edited = ad.read_h5ad(folder / "out" / "c.h5ad")
    edited.obs["note"] = 1
    edited.write_h5ad(folder / "out" / "c.h5ad")
    with pytest.raises(FileExistsError, match="'c.h5ad'"):
        cohort(folder, client)
    cohort(folder, client, force=True)
    assert "note" not in ad.read_h5ad(folder / "out" / "c.h5ad").obs


def test_bad_files_are_named_while_the_others_finish(folder, client):
    (folder / "a.h5ad").write_text("not a table")
    ad.read_h5ad(folder / "b.h5ad")[:, 1:].copy().write_h5ad(folder / "b.h5ad")
    arguments = ["cohort", *folder.glob("*.h5ad"), "-o", folder / "out", "--scheduler", client.scheduler.address]
    outcome = CliRunner().invoke(main, list(map(str, arguments)))
    assert outcome.exit_code == 1
    error = outcome.stderr.splitlines()[-1]
    assert "a.h5ad" in error
    assert "b.h5ad: It lacks 'CD3'" in error
    assert (
        list(times_written(folder / "out"))
        == list(pd.read_csv(folder / "out" / "slide_clusters.csv")["slide"])
        == ["c", "d"]
    )


def test_awkward_slides_in_compressed_files(client, tmp_path):
    slides = {name: bq.datasets.lymph_node(500, 8, random_state=seed).to_df() for seed, name in enumerate("abc")}
    slides["a"].iloc[:9, 0], slides["b"]["CD4"], slides["c"] = np.nan, 7.0, slides["c"][:3]
    for name, table in slides.items():
        table.rename(columns={"CD8": "=1+1"}).to_csv(tmp_path / f"{name}.csv.gz", index=False)
    bq.cohort(tmp_path.glob("*.gz"), out := tmp_path / "out", scheduler=client, n_clusters=5)
    assert list(times_written(out)) == list(pd.read_csv(out / "slide_clusters.csv")["slide"]) == ["a", "b", "c"]
    assert ad.read_h5ad(out / "a.h5ad").obs["braque"][:9].isna().all()
    markers = pd.read_csv(out / "cluster_markers.csv")
    assert markers["effect_size"].notna().all()
    assert {"CD4", "'=1+1"} <= set(markers["marker"])


def test_corrects_staining_between_slides(folder, client):
    stained = ad.read_h5ad(folder / "a.h5ad")
    stained.X *= np.where(stained.var_names.isin(["Ki67", "PD1"]), 1, np.random.default_rng(0).lognormal(0, 0.8, 20))
    stained.write_h5ad(folder / "a.h5ad")

    def overlap(**options):
        cohort(folder, client, **options)
        counts = pd.read_csv(folder / "out" / "slide_clusters.csv", index_col="slide")
        return counts.div(counts.sum(axis=1), axis=0).loc[["a", "b"]].min().sum()

    assert overlap(correct_gains=False) < 0.3
    assert overlap() > 0.8
    assert overlap(correct_gains=False, batch_key="sample") > 0.8


def test_a_killed_worker_changes_no_result(folder, client):
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(cohort, folder, client, out="again")
        wait_for(lambda: running.done() or any((folder / "again").glob(".unfinished-*")))
        for pid in pids.values():
            os.kill(pid, signal.SIGKILL)
        running.result()
    assert not set(client.run(os.getpid).values()) & set(pids.values())
    pd.testing.assert_frame_equal(labels(folder / "again"), labels(folder / "out"))
    for name in ("cluster_markers.csv", "slide_clusters.csv"):
        assert (folder / "again" / name).read_text() == (folder / "out" / name).read_text()


def test_a_killed_run_on_its_own_cluster_resumes(folder, client):
    script = folder / "unguarded.py"
    script.write_text(
        f"import braque\nbraque.cohort({[f'{n}.h5ad' for n in NAMES]}, 'again', sample_size=2000, n_workers=1)"
    )
    with subprocess.Popen([sys.executable, script], cwd=folder, start_new_session=True) as process:
        try:
            wait_for(lambda: process.poll() is not None or times_written(folder / "again"))
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    done = times_written(folder / "again")
    assert 0 < len(done) < len(NAMES)
    cohort(folder, client, out="again")
    assert done.items() <= times_written(folder / "again").items()
    assert not list((folder / "again").rglob(".unfinished-*"))
    pd.testing.assert_frame_equal(labels(folder / "again"), labels(folder / "out"))
