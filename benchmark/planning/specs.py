"""The spec language: `one+other(metric=l1, weight=[0.1, 1])`. Parsed, never evaluated."""

import ast
import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from benchmark.errors import InputError

LONGEST_SPEC = 10_000
MOST_VARIANTS = 10_000

_WORD = r"[^\W\d][\w.]*(?:-[\w.]+)*"
_TOKEN = re.compile(
    rf"""
      (?P<quoted>"[^"]*"|'[^']*')
    | (?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
    | (?P<option>{_WORD})\s*=
    | (?P<word>\w[\w.]*(?:-[\w.]+)*)
    | (?P<stray>[^\s()\[\],+=-])
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Term:
    """A name with its arguments, none of them a list."""

    name: str
    arguments: dict[str, Any]


def plain_name(name: str) -> str:
    """Names match whatever their case, hyphens and underscores."""
    return re.sub(r"[-_]", "", name.lower())


def parse(text: str) -> list[tuple[Term, ...]]:
    """The sums of terms that `text` stands for: one, or a grid if it holds lists."""
    terms = _terms(_tree(text), text)
    count = math.prod(len(choices) for _, arguments in terms for choices in arguments.values())
    if count > MOST_VARIANTS:
        raise InputError(f"{text!r} makes {count:,} variants; the limit is {MOST_VARIANTS:,}")
    variants = [
        [
            Term(name, dict(zip(given, row, strict=True)))
            for row in itertools.product(*given.values())
        ]
        for name, given in terms
    ]
    return list(itertools.product(*variants))


def parse_value(text: str) -> Any:
    """One value, as `--set` takes it."""
    return _value(_tree(text), text)


def format_term(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({format_settings(arguments)})" if arguments else name


def format_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={format_value(value)}" for key, value in settings.items())


def format_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        listed = ", ".join(map(format_value, value))
        return listed if len(value) == 1 else f"({listed})"
    if isinstance(value, Term):
        return format_term(value.name, value.arguments)
    if isinstance(value, str):
        if re.fullmatch(_WORD, value) and value.lower() != "none":
            return value
        return f"'{value}'" if '"' in value else f'"{value}"'
    return str(value).lower().removesuffix(".0")


def _tree(text: str) -> ast.expr:
    """Words become string literals first, so hyphens, keywords and backslashes are just text."""

    def as_python(token: re.Match[str]) -> str:
        if token.lastgroup == "stray":
            hint = "a quote is not closed" if token[0] in "'\"" else 'paths are quoted: root="a/b"'
            raise _unreadable(text, f"unexpected {token[0]!r}; {hint}")
        if token.lastgroup == "option":
            return f" _{re.sub(r'[-.]', '_', token['option'])}="
        if token.lastgroup == "number":
            return token[0]
        if token.lastgroup == "word" and token[0].lower() == "none":
            return " None "
        # The brackets keep Python from joining two neighbouring strings into one.
        return f"{{{token[0][1:-1] if token['quoted'] else token[0]!r}}}"

    if len(text) > LONGEST_SPEC:
        raise InputError(f"a spec has {len(text):,} characters; the limit is {LONGEST_SPEC:,}")
    try:
        return ast.parse(_TOKEN.sub(as_python, text).strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise _unreadable(text, "write name, name(option=value, …) or a sum of those") from None


def _terms(node: ast.expr, text: str) -> list[tuple[str, dict[str, list[Any]]]]:
    calls = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        calls.append(node.right)
        node = node.left
    return [_call(call, text) for call in [node, *reversed(calls)]]


def _call(node: ast.expr, text: str) -> tuple[str, dict[str, list[Any]]]:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Set):
        raise _unreadable(text, "each term starts with a plugin's name")
    if call.args:
        raise _unreadable(text, "give each value its option's name, as in name(weight=0.5)")
    arguments = {}
    for keyword in call.keywords:
        name, given = str(keyword.arg)[1:], keyword.value
        choices = given.elts if isinstance(given, ast.List) else [given]
        if name in arguments or not choices:
            raise _unreadable(text, f"{name} is {'given twice' if choices else 'an empty list'}")
        arguments[name] = [_value(choice, text) for choice in choices]
    return _value(call.func, text), arguments


def _value(node: ast.expr, text: str) -> Any:
    match node:
        case ast.Constant(value) | ast.Set([ast.Constant(value)]):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Call(args=[]):
            name, arguments = _call(node, text)
            if all(len(choices) == 1 for choices in arguments.values()):
                return Term(name, {option: only for option, (only,) in arguments.items()})
        case ast.Tuple(items):
            return tuple(_value(item, text) for item in items)
    raise _unreadable(text, "a value is a number, a word, quoted text or a tuple of those")


def _unreadable(text: str, why: str) -> InputError:
    return InputError(f"can't read {text!r}: {why}")
