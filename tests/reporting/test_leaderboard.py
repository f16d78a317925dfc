import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from boards import body, store


def test_rows_are_ranked_by_their_mean_and_survivors_are_not_averaged(bench):
    store({"low": [0.1, 0.3], "high": [0.5, 0.9], "lucky": [1.0, None], "tied": [0.7, 0.7]})
    markdown = bench("report --format md").stdout
    assert body(markdown) == [
        ["≈1", "b", "high", "**70.00 ± 254.12**", "3.0 s"],
        ["≈1", "b", "tied", "**70.00 ± 0.00**", "3.0 s"],
        ["≈3", "b", "low", "**20.00 ± 127.06**", "3.0 s"],
        ["–", "b", "lucky", "failed", ""],
    ]
    assert "lucky: 1 of 2 seeds failed (Diverged)." in markdown
    assert Path("results/s/leaderboard.md").read_text(encoding="utf-8") == markdown


def test_lower_may_be_better_and_one_seed_has_no_spread(bench):
    store({"high": [0.9], "low": [0.1]}, higher_is_better=False)
    rows = body(bench("report s --format md").stdout)
    assert [row[:4] for row in rows] == [["–", "b", "low", "10.00"], ["–", "b", "high", "90.00"]]
    assert "no winner" in bench("report").stdout


def test_a_missing_record_leaves_its_row_unfinished(bench):
    store({"erm": [0.5, 0.6]})
    Path("results/records/0-1.json").unlink()
    table = bench("report").stdout
    assert "unfinished" in table
    assert "1 of 2 seeds not run yet." in table


def test_csv_and_json_hold_exact_fractions(bench):
    store({"erm": [1 / 3]})
    text = bench("report --format csv").stdout
    assert text.startswith("dataset,backbone,loss,protocol,seed,metric,value,")
    assert Path("results/s/scores.csv").read_text() == text
    assert float(next(csv.DictReader(io.StringIO(text)))["value"]) == 1 / 3
    assert json.loads(bench("report --format json").stdout)[0]["value"] == 1 / 3


@pytest.mark.parametrize(
    "label", ["=1+1", "a|b", "<script>", "*x* _y_ `z`", "[a](b)", "a\\|&amp;", "# 1", "1. x", "- x"]
)
def test_a_label_stays_text(bench, label):
    store({"other": [0.9, 0.9], label: [0.5, None]})
    tokens = MarkdownIt().enable("table").parse(bench("report --format md").stdout)
    texts = [
        token.children[0].content
        for token in tokens
        if [child.type for child in token.children or []] == ["text"]
    ]
    assert label in texts
    assert f"{label}: 1 of 2 seeds failed (Diverged)." in texts
    cell = list(csv.DictReader(io.StringIO(bench("report --format csv").stdout)))[-1]["loss"]
    assert cell == (f"'{label}" if label[0] in "=-" else label)


def test_results_from_a_later_format_are_not_misread(bench):
    store({"erm": [0.5]})
    Path("results/records/0-0.json").write_text('{"format": 2}')
    assert "upgrade latentbench" in bench("report", status=2).stderr


@pytest.mark.parametrize("command", ["report", "--help"])
def test_needs_neither_torch_nor_plugins(write, command):
    store({"erm": [0.5]})
    line = [sys.executable, "-X", "importtime", "-m", "benchmark", command]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert " click" in imports
    assert " torch" not in imports
    assert "benchmark_plugins" not in imports


def test_a_difference_is_paired_with_the_baseline_that_is_asked_for(bench):
    erm = [0.5, 0.7, 0.9, 0.6]
    store({"erm": erm, "sure": [0.511, 0.71, 0.909, 0.61], "luck": [0.9, 0.5, 0.8, 0.7]})
    rows = {row[2]: row for row in body(bench("report --format md").stdout)}
    assert [rows[loss][4] for loss in ("erm", "sure", "luck")] == ["", "+1.00\\*", "+5.00"]
    rows = {row[2]: row for row in body(bench("report --format md --baseline sure").stdout)}
    assert rows["erm"][4] == "-1.00\\*"
    assert "vs erm" in Path("results/s/leaderboard.md").read_text(encoding="utf-8")
    assert "Did you mean 'sure'" in bench("report --baseline sur", status=2).stderr


def test_the_summary_has_only_tables_that_all_finished(bench):
    store(
        {"erm": [0.1] * 2, "a": [0.2] * 2, "b": [0.3] * 2},
        {"erm": [0.5] * 2, "a": [0.5] * 2, "b": [0.9] * 2},
        {"erm": [0.9] * 2, "a": [0.1] * 2, "b": [None, 0.1]},
        {"erm": [0.9], "a": [0.5], "b": [0.1]},
    )
    summary = bench("report --format md").stdout.partition("## Summary")[2]
    assert body(summary) == [["b", "1.00"], ["a", "2.25"], ["erm", "2.75"]]
    assert "the 2 tables" in summary


def test_a_table_for_a_paper(bench):
    values = {"erm": [0.5, 0.6], "x(w=1)": [0.7, 0.9], "other": [0.1, 0.2]}
    store(values, {loss: [value / 2 for value in seeds] for loss, seeds in values.items()})
    line = "report -l 'x(w=1)' -l erm -m acc --label 'x(w=1)=Ours (w=1)' --label d1=Half"
    markdown = bench(f"{line} --side-by-side --format md").stdout
    assert "| backbone | loss | d: acc | Half: acc |" in markdown
    assert [[cell.strip("*≈")[:5] for cell in row[1:]] for row in body(markdown)] == [
        ["Ours ", "80.00", "40.00"],
        ["erm", "55.00", "27.50"],
    ]
    assert "over all 3 rows" in markdown
    rows = json.loads(bench(f"{line} --format json").stdout)
    assert {row["loss"] for row in rows} == {"Ours (w=1)", "erm"}


def test_other_epochs_make_another_table_and_a_short_recipe_is_stated(bench, write):
    suite = """
        [suites.mine]
        datasets = "digits(per_class=4)"
        backbones = "lenet"
        protocols = "standard"
        losses = ["erm", { spec = "cpcc", recipe = { precision = "bfloat16" } },
                  { spec = "hxe", recipe = { epochs = 2 } }]
        seeds = 1
        recipe = { epochs = 1 }
    """
    write("registry.toml", suite)
    first, second = bench("run mine").stdout.split("standard (2 epochs)")
    assert "hxe" in second
    assert "hxe" not in first
    for note in ("1 of the usual 20 epochs", "precision is mixed", "A subsample"):
        assert note in first
    assert "crm_distance_at_5" in bench("report --all-metrics").stdout.partition("Sorted by")[0]


def test_the_terminal_keeps_to_100_columns(bench):
    store({"erm": [0.1, 0.2], "long" * 40: [0.3, 0.5]})
    for flags in ("", "--all-metrics", "--side-by-side", f"--baseline {'long' * 40}"):
        assert max(map(len, bench(f"report {flags}").stdout.splitlines())) <= 100


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_latex_compiles_and_names_stay_text(bench, write):
    names = ["a_b 5% & #1", r"\input{x} $y^2$ ~", "[1] <script> |", "é ß λ=1 字 --"]
    store({"erm": [0.1, 0.2], **{name: [0.3, None if "%" in name else 0.5] for name in names}})
    tables = (
        bench("report --format latex").stdout + bench("report --format latex --side-by-side").stdout
    )
    preamble = r"\documentclass{article}\usepackage{booktabs, graphicx}\begin{document}"
    write("paper.tex", f"{preamble}\n{tables}\n\\end{{document}}")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], check=True
    )
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], capture_output=True, text=True).stdout
    assert all(part in text for part in ("5% & #1", "input{x} $y", "[1] <script> |", "U+5B57"))


def test_seeds_that_agree_exactly_do_not_hide_a_large_difference(bench):
    store({"erm": [0.1] * 3, "best": [0.9] * 3, "near": [0.88, 0.881, 0.882]})
    assert [row[0] for row in body(bench("report --format md").stdout)] == ["≈1", "2", "3"]


def test_labels_keep_a_loss_and_a_metric_apart_and_merge_no_rows(bench):
    store({"acc": [0.1, 0.2], "erm": [0.3, 0.5]}, {"acc": [None, None], "erm": [None, None]})
    line = "report --format md --side-by-side --label acc=Same --label erm=Same"
    markdown = bench(line).stdout
    assert "| d: acc | d1: status |" in markdown
    assert [[row[1], row[3]] for row in body(markdown)] == [["Same", "failed"]] * 2
    assert "| d: Top-1 |" in bench(f"{line} --label metric:acc=Top-1").stdout
