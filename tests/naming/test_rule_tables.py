"""Rule tables as people save them."""

import csv
import itertools

import openpyxl
import pytest

from braque._naming.definitions import parse_definitions
from braque._naming.tree import ROOT

SCYAN = "Population,CD3,CD4,CD20\nHelper,1,1,-1\nB,-1,,1\nOther,-1,-1,-1\n"
TREE = {"T": (ROOT, {"CD3": 1, "CD20": -1}), "B": (ROOT, {"CD3": -1, "CD20": 1}), "Bright": ("T", {"CD3": 1})}


@pytest.fixture
def read(tmp_path):
    """Save text or rows, and return each type's parent and levels."""

    def read(content, suffix="csv"):
        rows = list(csv.reader(content.splitlines())) if isinstance(content, str) else content
        path = tmp_path / f"rules.{suffix}"
        if suffix == "csv":
            path.write_text("\n".join(map(",".join, rows)), "utf-8")
        else:
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        return {
            r.name: (r.parent, {term.markers[0]: term.level for term in r.terms}) for r in parse_definitions(path).rules
        }

    return read


@pytest.mark.parametrize("total", ["Total,-1,0,-1", "Grand total:,−1,,-1.0", "SUM,,,"])
def test_a_row_of_sums_is_no_type(read, total):
    assert list(read(SCYAN + total)) == ["Helper", "B", "Other"]


def test_sums_beyond_one_are_no_fault(read):
    assert list(read(SCYAN + "T,1,1,-1\nTotal,0,1,-2")) == ["Helper", "B", "Other", "T"]


@pytest.mark.parametrize("row", ["Total,1,1,1", "Mean,-0.33,0,-0.33"])
def test_any_other_summary_is_named(read, row):
    with pytest.raises(ValueError, match=f"row 5, is called '{row.split(',')[0]}'.*Delete it"):
        read(SCYAN + row)


def test_total_can_be_a_parent_a_group_or_part_of_a_name(read):
    assert read(",,CD3\nTotal,T,pos") == {"T": (ROOT, {"CD3": 1})}
    assert list(read("Population,level,CD3\nTotal T,Total,1\nB,Total,-1")) == ["Total T", "B"]


@pytest.mark.parametrize("headings", [",", "parent,type", "gate,phenotype"])
@pytest.mark.parametrize("root", ["all", "Cells"])
def test_scimaps_columns_in_any_order(read, headings, root):
    lines = [f"{headings},CD3,CD20", f"{root},T,pos,neg", f"{root},B,neg,pos", "T,Bright,pos,"]
    for order in itertools.permutations(range(4)):
        assert read([[line.split(",")[column] for column in order] for line in lines]) == TREE, order


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_blank_headings_last_below_a_title(read, suffix):
    assert read("My rules\n\nCD3,CD20,,\npos,neg,all,T\nneg,pos,all,B\npos,,T,Bright", suffix) == TREE


@pytest.mark.parametrize("headings", [",", "parent,type", "gate,phenotype"])
def test_a_further_column_of_text_is_passed_over(read, headings):
    assert read(f"lineage,{headings},CD3,CD20\nx,all,T,pos,neg\ny,all,B,neg,pos\nx,T,Bright,pos,") == TREE


def test_two_columns_that_could_name_the_types(read):
    with pytest.raises(ValueError, match="'lineage', 'gate', 'phenotype' names the types is unclear"):
        read("lineage,gate,phenotype,CD3\nlymphoid,all,T,pos\nmyeloid,all,M,neg")


def test_a_mistyped_parent_is_named_in_any_order(read):
    with pytest.raises(ValueError, match="row 4: the parent 'TT'"):
        read(",,CD3\nT,Cells,pos\nB,Cells,neg\nU,TT,pos")
