from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark import InputError
from benchmark.planning.specs import Term, format_term, parse

words = st.from_regex(r"[a-z][a-z0-9_]{0,8}", fullmatch=True).filter(lambda word: word != "none")
texts = st.text(st.characters(codec="utf-8", exclude_characters='"'), max_size=12)
scalars = st.none() | st.integers(-999, 999) | st.floats(-1e20, 1e20) | words | texts
values = scalars | st.lists(scalars, min_size=2, max_size=3).map(tuple)
terms = st.builds(Term, words, st.dictionaries(words, values, max_size=3))


@given(st.lists(terms, min_size=1, max_size=3))
def test_what_is_formatted_parses_back(sum_of_terms):
    text = "+".join(format_term(term.name, term.arguments) for term in sum_of_terms)
    assert parse(text) == [tuple(sum_of_terms)]


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"ab1.()[]{},+-='\" *\\\n", "none", "a=", "a(", "1e5"])).map("".join)
)
def test_any_text_parses_or_is_wrong_input(text):
    with suppress(InputError):
        assert all(isinstance(term.name, str) for variant in parse(text) for term in variant)


def test_lists_make_a_grid_and_a_tuple_is_one_value():
    assert parse("a(x=[1, 2], levels=(mid, coarse)) + b(y=[-1e-3])") == [
        (Term("a", {"x": x, "levels": ("mid", "coarse")}), Term("b", {"y": -0.001})) for x in (1, 2)
    ]


def test_hyphens_keywords_and_backslashes_are_text():
    ((term,),) = parse(r"fruits-360(root='C:\new\Table\', model=resnet18.a1_in1k, per-class=in)")
    expected = {"root": "C:\\new\\Table\\", "model": "resnet18.a1_in1k", "per_class": "in"}
    assert term == Term("fruits-360", expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mnist(root=../data)", "paths are quoted"),
        ("mnist(root='data)", "quote is not closed"),
        ("cpcc(0.5)", "option's name"),
        ("cpcc(weight=1, weight=2)", "weight is given twice"),
        ("cpcc(weight=[])", "empty list"),
        ("cpcc(weight=print(1))", "a value is"),
        ("erm cpcc", "can't read"),
        ("", "can't read"),
        ("a" + "(" * 5000, "can't read"),
        ("a" * 10_001, "the limit is 10,000"),
        ("a(" + ",".join(f"x{i}=[1,2,3]" for i in range(30)) + ")", "the limit is 10,000"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_specs_say_why(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)
