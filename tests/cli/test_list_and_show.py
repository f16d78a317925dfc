from runs import PENALTY


def test_list_has_every_kind_and_local_plugins(bench, write):
    write("penalty.py", PENALTY)
    listing = bench("list --plugin penalty.py").stdout
    for name in ("mnist", "grouped_cnn", "hxe", "zero_shot", "quick (default)", "penalty.py"):
        assert name in listing
    assert "mnist" not in bench("list losses").stdout


def test_show_gives_help_options_recipes_and_metrics(bench):
    cpcc = bench("show CPCC").stdout
    assert "regularizer" in cpcc
    assert "follow the tree" in cpcc
    assert "l2 | l1 | poincare" in cpcc
    assert "weight" in cpcc
    assert "epochs=70" in bench("show mnist").stdout
    assert "zero_shot_reverse_acc" in bench("show zero-shot").stdout
    assert "erm, hxe, quadruplet" in bench("show quick").stdout


def test_a_plugin_file_is_listed_under_its_own_name(bench, write):
    write("my-loss.py", PENALTY)
    assert "my-loss.py" in bench("list losses --plugin my-loss.py").stdout
    for name in ("my-loss.penalty", "my_loss.penalty"):
        assert "from my-loss.py" in bench(f"show {name} --plugin my-loss.py").stdout
