import anndata as ad
import pandas as pd
import pytest
from click.testing import CliRunner

import braque as bq
from braque._adata.h5ad import write_h5ad
from braque.cli import main


@pytest.mark.parametrize("table", ["simulated", "codex_spleen_hubmap"])
def test_a_whole_study_loses_no_name(table, real_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = bq.datasets.lymph_node(800, 12) if table == "simulated" else real_table(table)[::8].copy()
    write_h5ad(cells, tmp_path / "cells.h5ad")

    def braque(out, *arguments, names=None):
        if names:
            pd.DataFrame(names.items(), columns=["cluster", "name"]).to_csv("names.csv", index=False)
            arguments = (*arguments, "names.csv")
        outcome = CliRunner().invoke(main, [*arguments, "-o", out], catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.stderr
        return ad.read_h5ad(f"{out}/result.h5ad").obs

    obs = braque("first", "run", "cells.h5ad")
    t_cells = obs["braque"][obs["cell_type"].str.contains("T cell")].mode()[0]
    first, second = [cluster for cluster in obs["braque"].cat.categories if cluster != t_cells][:2]
    names = {t_cells: "my T", first: "mine", second: "artefact"}
    expected = obs["braque"].astype(str).map(names)
    braque("named", "annotate", "first/result.h5ad", names=names)

    obs = braque("clean", "run", "named/result.h5ad", "--exclude", cells.var_names[-1])
    assert obs["braque"].isna().equals(expected == "artefact")
    obs = braque("divided", "subcluster", "clean/result.h5ad", "my T", "--n-clusters", "2")
    expected[obs["cell_type_sub"] == "my T.1"] = "rare T"
    obs = braque("parts", "annotate", "divided/result.h5ad", names={"my T.1": "rare T"})
    expected[obs["cell_type"] == "mine"] = "mine"
    braque("final", "annotate", "parts/result.h5ad", "--groupby", "cell_type", names={"mine": "ours"})

    labels = pd.read_csv("final/cell_labels.csv").set_axis(obs.index)
    confirmed = labels["cell_type"][labels["cell_type_status"] == "confirmed"]
    assert confirmed.tolist() == expected.dropna().replace("mine", "ours").tolist()
    assert {"rare T", "my T"} < set(confirmed)
    assert labels["artefact"].equals(expected == "artefact")


def test_types_can_be_ruled_out_and_an_unknown_one_is_refused_at_once(tmp_path):
    write_h5ad(bq.datasets.lymph_node(600, 12), tmp_path / "cells.h5ad")

    def run(absent):
        arguments = ["run", tmp_path / "cells.h5ad", "-o", tmp_path / "out", "--absent", absent]
        return CliRunner().invoke(main, list(map(str, arguments)))

    refused = run("B cells")
    assert "No type 'B cells'" in refused.stderr
    assert not (tmp_path / "out").exists()
    assert run("b cell,NK cell").exit_code == 0
    names = ad.read_h5ad(tmp_path / "out" / "result.h5ad").obs["cell_type"]
    assert not names.str.contains("B cell").any()
    assert names.str.contains("T cell").any()
