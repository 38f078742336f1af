"""Naming on the page, and what becomes of the names when they are applied."""

import random
import re
import subprocess

import anndata as ad
import pandas as pd
import pytest

import braque as bq
from braque.cli import main


def confirmed(adata):
    """Count the confirmed cells by cluster and name."""
    cells = adata.obs[adata.obs["cell_type_status"] == "confirmed"].astype(str)
    return cells.groupby(["braque", "cell_type"]).size().to_dict()


def apply(page, adata):
    bq.tl.annotate(adata, names=page.download())
    return confirmed(adata)


def split(page, cluster, marker):
    page.choose(cluster)
    page.select("#across", marker)
    page.click("#split")


@pytest.fixture
def mixed(tissue):
    """Cluster 0 has 60 cells that are bright in FoxP3, and 140 that are not."""
    tissue.obs["bright"] = (tissue.obs["braque"] == "0") & ((tissue.obs["braque"] == "0").cumsum() <= 60)
    tissue.X[tissue.obs["bright"], tissue.var_names.get_loc("FoxP3")] *= 20
    bq.tl.rank_markers_effect_size(tissue)
    return tissue


def test_names_go_from_the_keyboard_to_the_cells(tissue, visit, tmp_path, make):
    page = visit(tissue)
    page.name("4")
    page.choose("0")
    page.type('=T "γδ", new', "Shift+ENTER")
    page.choose("6")
    page.type("Alt+a")
    page.choose("3")
    page.type("b c", "TAB", "DOWN")
    page.choose("5")
    page.type("half a na")

    page.reload()
    assert (page.text("#done"), page.value()) == ("5 of 7 named, 71% of cells", "half a na")
    page.type("ESCAPE")
    names = page.download()
    assert pd.read_csv(names)["name"][0].startswith("'=")
    with pytest.raises(ValueError, match="another clustering"):
        bq.tl.annotate(make(sizes=[100] * 7), names=names)
    tissue.write_h5ad(tmp_path / "result.h5ad")
    main(["annotate", str(tmp_path / "result.h5ad"), str(names), "-o", str(tmp_path / "named")], standalone_mode=False)
    named = ad.read_h5ad(tmp_path / "named" / "result.h5ad")
    expected = {"0": '=T "γδ", new', "2": '=T "γδ", new', "3": "B cell", "4": "Regulatory T cell", "6": "artefact"}
    assert list(confirmed(named)) == list(expected.items())
    assert named.obs["artefact"].equals(named.obs["braque"] == "6")

    page = visit(tmp_path / "named" / "report.html")
    assert page.named() == expected
    page.download()
    assert "braque annotate result.h5ad names.csv" in page.text("#message")


def test_a_name_that_was_taken_back_stays_away(tissue, visit):
    page = visit(tissue)
    page.name("1", "Red pulp")
    assert apply(page, tissue) == {("1", "Red pulp"): 180}
    page = visit(tissue)
    page.name("1", "BACKSPACE")
    assert apply(page, tissue) == {}
    page = visit(tissue)
    assert page.named() == apply(page, tissue) == {}


def test_saved_names_belong_to_one_clustering_and_yield_to_applied_ones(tissue, visit, make):
    visit(tissue).name("1", "typed")
    assert visit(tissue).named() == {"1": "typed"}
    assert visit(make(sizes=[100] * 7)).named() == {}
    bq.tl.annotate(tissue, names={"1": "applied"})
    assert visit(tissue).named() == {"1": "applied"}


def test_two_tabs_keep_each_others_work(tissue, visit):
    page = visit(tissue)
    page.choose("1")
    page.type("Red pu")
    other = visit(page.path, new_tab=True)
    assert other.value() == "Red pu"
    other.type("END", "lp", "ENTER")
    page.choose("0")
    page.type("first", "Shift+ENTER")
    other.name("2", "second")
    page.type("Control+z", "Control+z")
    for tab in page, other:
        tab.until(lambda tab=tab: tab.named() == {"1": "Red pulp", "2": "second"})


def test_artefacts_are_marked_and_unmarked(tissue, visit):
    page = visit(tissue)
    page.name("1", "Artifact")
    page.choose("0")
    page.type("Alt+a")
    page.choose("0")
    page.type("Shift+ENTER")
    assert len(page.texts(".cluster.artefact")) == 4
    apply(page, tissue)
    assert tissue.obs["artefact"].equals(tissue.obs["braque"].isin(list("0124")))

    page = visit(tissue)
    page.name("1", "B cell")
    page.choose("2")
    page.click("#artefact")
    assert len(page.texts(".cluster.artefact")) == 2
    table = pd.read_csv(page.download(), dtype=str, keep_default_na=False)
    assert list(table["artefact"]) == ["yes", "no", "no", "", "yes", "", ""]
    table.loc[4, "artefact"] = "no"
    bq.tl.annotate(tissue, names=table)
    assert confirmed(tissue) == {("0", "artefact"): 200, ("1", "B cell"): 180}
    assert tissue.obs["artefact"].equals(tissue.obs["braque"] == "0")


def test_undo_stops_at_the_start(tissue, visit):
    page = visit(tissue)
    page.name("1", "Follicular B")
    page.name("3", "Follicular B")
    page.type("draft", *["Control+z"] * 6)
    assert (page.value(), page.named()) == ("", {})
    page.type("DOWN", "Control+Shift+z")
    assert page.named() == {"1": "Follicular B"}


def test_a_double_click_on_a_map_only_shows_all(tissue, visit):
    page = visit(tissue)
    page.choose("1")
    page.type("Red pu")
    page.click("#isolate")
    (island,) = page.pixels("Embedding", tissue.uns["braque_colors"][3])
    page.zoom("Embedding", 300, island["x"], island["y"])
    page.drawn()
    page.pointer("Embedding", island["x"], island["y"]).double_click().perform()
    assert page.named() == {}
    assert page.pixels("Embedding", tissue.uns["braque_colors"][3]) == [island]
    page.type("lp", "ENTER")
    assert page.named() == {"1": "Red pulp"}


def test_a_double_click_on_a_button_acts_once(tissue, visit):
    page = visit(tissue)
    page.choose("0")
    page.double_click("#confirm-family")
    assert page.named() == dict.fromkeys("024", "CD4 T cell")
    assert page.text("#message") == "Named “CD4 T cell”: clusters 0, 2, 4."
    page.choose("6")
    page.double_click("#artefact")
    assert len(page.named()) == 4
    assert page.text("#message") == "Marked as artefact: cluster 6."


def test_what_is_shown_of_a_family_is_named(tissue, visit):
    page = visit(tissue)
    page.click("#views [value=clusters]")
    page.click("#search")
    page.type("CD4", "ENTER")
    assert set(page.labels()) == {"0", "4"}
    page.type("Helper", "Shift+ENTER")
    page.click("#search")
    page.type("ESCAPE")
    assert page.named() == dict.fromkeys("04", "Helper")

    page.name("5", "Vessel")
    page.click('.family:has(+ :is([data-id="1"], [data-id="3"], [data-id="5"], [data-id="6"]))')
    assert page.text("#heading").startswith("Family 1 500 cells")
    page.type("Other", "ENTER")
    assert page.named() == dict.fromkeys("04", "Helper") | dict.fromkeys("136", "Other") | {"5": "Vessel"}
    assert "Left as you named them: cluster 5" in page.text("#message")


def test_typing_after_a_menu_goes_to_the_name(tissue, visit):
    page = visit(tissue)
    page.choose("1")
    page.select("#colour", "family")
    page.type("cd")
    # A menu that was opened and left unchanged still has the focus.
    page.run("document.getElementById('filter').focus()")
    page.type("f", "ENTER")
    assert (page.value("#colour"), page.value("#filter"), page.named()) == ("family", "all", {"1": "cdf"})


def test_names_that_differ_in_case_are_one_type(tissue, visit):
    page = visit(tissue)
    page.name("3", "b  CELL ")
    page.name("5", "red pulp")
    page.name("5", "Red pulp")
    page.name("6", "RED pulp")
    assert page.named() == {"3": "B cell", "5": "Red pulp", "6": "Red pulp"}


def test_shortcuts_follow_the_keyboard_layout(tissue, visit):
    page = visit(tissue)
    press = "document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { ...arguments[0], bubbles: true }))"
    keys = [
        ({"key": "q", "code": "KeyA", "keyCode": 81}, 0),  # AZERTY
        ({"key": "a", "code": "KeyQ", "keyCode": 65}, 1),
        ({"key": "æ", "code": "KeyQ", "keyCode": 65}, 2),  # AZERTY on a Mac
        ({"key": "ą", "code": "KeyA", "keyCode": 65, "ctrlKey": True}, 2),  # AltGr on Windows
    ]
    for key, n_marked in keys:
        page.run(press, key | {"altKey": True})
        assert len(page.named()) == n_marked


def test_the_page_opens_on_the_questions_and_passes_answers_on(make, visit):
    adata = make({"0": "Ki67", "1": "CD20", "2": "Ki67", "3": "CD3 CD4", "4": "CD68", "5": "CD31"})
    page = visit(adata)
    questions = list(bq.get.questions(adata, n=6)["cluster"])
    assert list(page.labels())[: len(questions)] == questions
    assert page.text("#heading").startswith(f"Cluster {questions[0]} ")
    assert page.text("#settled") == "60% of cells settled"

    page.name("0", "Blast")
    assert page.labels()["2"] == "Blast?"
    assert page.text("#message") == "Named “Blast”: cluster 0. Now Blast?: cluster 2 (18% of cells)."
    # A cell at the edge of its population may have a probability under that of a settled one.
    assert page.text("#settled") in ("100% of cells settled", ">99% of cells settled")
    assert page.text("#breakdown").startswith("Settled: 22% confirmed, 18% following your answers")
    assert apply(page, adata) == {("0", "Blast"): 200}
    assert bq.get.clusters(adata).loc["2", "cell_type"] == "Blast"

    page.type("Control+z", "ENTER")
    assert (page.labels()["2"], page.named()) == ("unclear", {})


def test_a_split_comes_back_as_a_gate(mixed, visit):
    page = visit(mixed)
    split(page, "0", "FoxP3")
    page.pointer("Biaxial plot", 20).click_and_hold().move_by_offset(-20, 0).release().perform()
    assert page.text("#heading").endswith(": 60 cells")
    page.type("Treg", "ENTER", "Helper", "ENTER")
    page.reload()
    assert page.texts(".holds") == ["with 60 Treg ✓"]

    # The counts agree at any threshold, not only in a gap.
    split(page, "1", "CD20")
    page.select("#side", "below")
    page.type("LEFT", "LEFT")
    n_dim = int(page.text("#heading").split()[-2])
    assert 10 < n_dim < 90
    page.type("Dim B", "ENTER", "Alt+a")
    assert apply(page, mixed) == {
        ("0", "Treg"): 60,
        ("0", "Helper"): 140,
        ("1", "Dim B"): n_dim,
        ("1", "artefact"): 180 - n_dim,
    }
    assert (mixed.obs["cell_type"] == "Treg").equals(mixed.obs["bright"])
    assert mixed.obs["artefact"].sum() == 180 - n_dim

    before = mixed.obs[["cell_type", "cell_type_status", "artefact"]].astype(str)
    page = visit(mixed)
    page.choose("0")
    assert "140 Helper ✓ 60 Treg ✓" in page.text("#facts")
    apply(page, mixed)
    assert mixed.obs[before.columns].astype(str).equals(before)


@pytest.mark.one_browser
def test_a_partly_confirmed_cluster_keeps_its_names(mixed, visit):
    bq.tl.annotate(mixed)
    mixed.obs["cell_type"] = mixed.obs["cell_type"].astype(str).mask(mixed.obs["bright"], "Treg")
    page = visit(mixed)
    assert (page.named(), page.texts(".holds")) == ({}, ["with 60 Treg ✓"])
    assert apply(page, mixed.copy()) == {("0", "Treg"): 60}
    page.name("0", "Helper")
    assert apply(page, mixed.copy()) == {("0", "Treg"): 60, ("0", "Helper"): 140}
    page.choose("0")
    page.click(".earlier button")
    assert apply(page, mixed.copy()) == {}
    page.name("0", "Treg")
    assert apply(page, mixed.copy()) == {("0", "Treg"): 200}


@pytest.mark.one_browser
def test_whatever_is_typed_the_page_shows_what_the_cells_get(mixed, visit):
    rng = random.Random(0)
    keys = ["a", "B", "artefact", "BACKSPACE", "Shift+ENTER", "Alt+a", "Alt+g", "Alt+g", "LEFT", "Control+z", "ESCAPE"]
    keys += ["ENTER", "DOWN"] * 2
    read_facts = """const facts = {};
    for (const id of arguments[0]) {
      document.querySelector(`.cluster[data-id="${id}"]`).click();
      await null;
      facts[id] = document.getElementById("facts").innerText;
    }
    return facts;"""
    for _ in range(2):
        page = visit(mixed)
        page.type(*rng.choices(keys, k=40), "DOWN")
        facts = page.run(f"return (async () => {{ {read_facts} }})()", list("0123456"))
        shown = {
            (cluster, name): int(size)
            for cluster, text in facts.items()
            for size, name in re.findall(r"(\d+) (.+) ✓", text)
        }
        apply(page, mixed)
        named = mixed.obs["cell_type"].astype(str).mask(mixed.obs["artefact"], "artefact")
        assert confirmed(ad.AnnData(obs=mixed.obs.assign(cell_type=named))) == shown


@pytest.mark.one_browser
def test_a_gate_on_a_marker_that_is_gone_is_dropped(mixed, visit):
    page = visit(mixed)
    page.name("1", "Kept")
    split(page, "0", "FoxP3")
    page.type("Treg", "ENTER", "Alt+g", "draft")
    bq.tl.rank_markers_effect_size(mixed, markers=["CD3", "CD20"])
    page = visit(mixed)
    assert (page.named(), page.texts(".holds"), page.value()) == ({"1": "Kept"}, [], "")


@pytest.mark.one_browser
def test_a_browser_that_keeps_nothing_says_so_and_loses_nothing(tissue, visit):
    page = visit(tissue)
    page.run("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.name("1", "first")
    page.name("3", "second")
    assert "keeps nothing" in page.text("#notice")
    assert apply(page, tissue) == {("1", "first"): 180, ("3", "second"): 140}


@pytest.mark.one_browser
def test_a_split_takes_the_same_cells_where_staining_was_corrected(make, visit):
    adata = make(sizes=[400] * 7)
    adata.X[adata.obs["sample"] == "right"] *= 3
    bq.pp.correct_gains(adata)
    bq.tl.rank_markers_effect_size(adata)
    page = visit(adata)
    assert "Staining evened out" in page.text("#notes")
    split(page, "1", "CD20")
    n_bright = int(page.text("#heading").split()[-2])
    page.type("Bright B", "ENTER")
    assert apply(page, adata) == {("1", "Bright B"): n_bright}
    assert 0.4 < (adata.obs["sample"][adata.obs["cell_type_status"] == "confirmed"] == "right").mean() < 0.6


def test_a_file_of_the_first_format_still_applies(tissue, tmp_path):
    bq.tl.annotate(tissue, names={"3": "Kept"})
    rows = ['"0","Helper","no","CD4 T cell","200"', '"3","","no","unclear","140"', '"6","","yes","unclear","80"']
    (tmp_path / "names.csv").write_text("\r\n".join(["\ufeffcluster,name,artefact,suggestion,n_cells", *rows]), "utf-8")
    bq.tl.annotate(tissue, names=tmp_path / "names.csv")
    assert confirmed(tissue) == {("0", "Helper"): 200, ("3", "Kept"): 140, ("6", "artefact"): 80}


@pytest.mark.one_browser
def test_names_survive_libreoffice(mixed, visit, program, tmp_path):
    mixed.X /= 1000
    bq.tl.rank_markers_effect_size(mixed)
    bq.tl.annotate(mixed, names={"5": "Vessel", "6": "artefact"})
    page = visit(mixed)
    page.name("1", '=B "γδ", é; new')
    page.name("5", "BACKSPACE")
    split(page, "0", "FoxP3")
    page.type("+Treg", "ENTER")
    names = page.download()
    expected = {("0", "+Treg"): 60, ("1", '=B "γδ", é; new'): 180, ("6", "artefact"): 80}

    # Opened in German, where the decimal sign is a comma, and saved with semicolons and as a workbook.
    for target in "csv:Text - txt - csv (StarCalc):59,34,76", "xlsx":
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        options = ["--headless", "--infilter=CSV:44,34,76,1,,1031", "--convert-to", target, "--outdir", "saved"]
        subprocess.run([program("soffice"), profile, *options, names], cwd=tmp_path, check=True, timeout=120)
    for saved in "names.csv", "names.xlsx":
        assert confirmed(bq.tl.annotate(mixed, names=tmp_path / "saved" / saved, copy=True)) == expected
