"""Keyword arguments as flags, and flags in messages as keyword arguments, by the declarations of the command line."""

from __future__ import annotations

import datetime
import decimal
import difflib
import functools
import json
import numbers
import os
import re
import shlex
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

from ._native import describe_command
from .errors import UsageError

Method = TypeVar("Method", bound=Callable[..., Any])

# The name of the method of `Store` for each command.
METHOD_NAMES: dict[str, str] = {}

# The parts of a message. A command or a flag inside the user's text is consumed with that text.
MESSAGE_PATTERN = re.compile(
    r"""
    `(?P<command>graphlode\ [a-z][^`]*)`
    # A flag as clap quotes it: with a placeholder, or after one of its phrases.
    | (?:(?<=argument\ )|(?<=used\ with\ )|(?<='\ for\ )|(?='[a-z-]+\ \[?<))
      '(?P<quoted_flag>--[a-z-]+)(?:\ \[?<[^<>]*>\]?(?:\.\.\.)?)?'
    # The user's text: in quotes, or a query above the caret that marks its error.
    | (?<!\w)E?'(?:''|'(?=\w)|[^'\n])*' | (?<!\w)"[^"\n]*" | ^\ .*(?=\n\ *\^)
    # A flag in a sentence, with its value if that is a number.
    | (?<![\w'"/-])(?P<flag>--[a-z][a-z-]*[a-z])
      (?:\ \[?<[^<>]*>\]?(?:\.\.\.)?|\ (?P<number>\d+(?:\.\d+)?)(?![\w%]))?
    """,
    re.VERBOSE | re.MULTILINE,
)


class Option(TypedDict):
    keyword: str
    flag: str
    kind: Literal["switch", "list", "value", "optional_value"]
    help: str
    default: str | None
    choices: list[str]
    is_hidden: bool


class Command(TypedDict):
    name: str
    about: str
    options: list[Option]
    commands: list[Command]


@functools.lru_cache(maxsize=16)
def load_commands(switches: tuple[str, ...] = ()) -> Command:
    """Returns the root of all commands. `switches` select among the miners that share a command, as `closing` does."""
    root: Command = json.loads(describe_command(["--" + keyword.replace("_", "-") for keyword in switches]))
    return root


def get_command(path: Sequence[str], options: Mapping[str, object] | None = None) -> Command:
    """`path` is a command and its subcommand, such as `["mine", "trees"]`."""
    switches = tuple(keyword for keyword, value in (options or {}).items() if value is True)
    command = load_commands(switches if len(path) > 1 else ())
    for name in path:
        subcommands = {subcommand["name"]: subcommand for subcommand in command["commands"]}
        if name not in subcommands:
            raise UsageError(f"{command['name']} has no kind {name!r}; choose from: {', '.join(subcommands)}")
        command = subcommands[name]
    return command


def build_flags(command: Command, options: Mapping[str, object]) -> list[str]:
    """An option whose value is None is omitted."""
    declarations = {option["keyword"]: option for option in command["options"]}
    flags = []
    for keyword, value in options.items():
        if keyword not in declarations:
            matches = difflib.get_close_matches(keyword, declarations, n=1)
            hint = f"did you mean `{matches[0]}`?" if matches else f"it has: {', '.join(declarations)}"
            name = METHOD_NAMES.get(command["name"], command["name"])
            raise UsageError(f"{name} has no keyword argument `{keyword}`; {hint}")
        if value is not None:
            flags += format_flags(declarations[keyword], value)
    return flags


def format_flags(option: Option, value: object) -> list[str]:
    keyword, flag, kind = option["keyword"], option["flag"], option["kind"]
    # The name also matches NumPy's type.
    if type(value).__name__ in ("bool", "bool_"):
        if kind not in ("switch", "optional_value"):
            raise UsageError(f"`{keyword}` takes a value, not {value}")
        return [flag] if value else []
    if kind == "switch":
        raise UsageError(f"`{keyword}` must be True or False, not {value!r}")
    if isinstance(value, Mapping):
        items = [f"{format_value(keyword, key)}={format_value(keyword, item)}" for key, item in value.items()]
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = [format_value(keyword, item) for item in value]
    else:
        items = [format_value(keyword, value)]
    return [f"{flag}={item}" for item in (items if kind == "list" else [",".join(items)])]


def format_value(keyword: str, value: object) -> str:
    match value:
        case str() | numbers.Integral():
            return str(value)
        case os.PathLike():
            return os.fsdecode(value)
        case float() if value.is_integer():
            return str(int(value))
        case decimal.Decimal() | numbers.Real():
            # The shortest digits and no exponent, because thresholds are compared exactly.
            return format(decimal.Decimal(str(value if isinstance(value, decimal.Decimal) else float(value))), "f")
        case datetime.timedelta():
            return format_value(keyword, value.total_seconds()) + "s"
        case datetime.date():
            return value.isoformat()
    raise UsageError(f"`{keyword}` cannot be of type {type(value).__name__}")


@functools.cache
def index_options() -> dict[str, Option]:
    """Returns the options of all commands by their flags."""

    def iter_options(command: Command) -> Iterator[Option]:
        yield from command["options"]
        for subcommand in command["commands"]:
            yield from iter_options(subcommand)

    return {option["flag"]: option for option in iter_options(load_commands())}


def translate_message(message: str) -> str:
    """Rewrites the commands and flags in a message as method calls and keyword arguments."""

    def translate_part(match: re.Match[str]) -> str:
        if match["command"]:
            return f"`{translate_command_line(match['command'])}`"
        option = index_options().get(match["flag"] or match["quoted_flag"])
        if option is None:
            return match[0]
        return f"`{option['keyword']}={match['number']}`" if match["number"] else f"`{option['keyword']}`"

    return MESSAGE_PATTERN.sub(translate_part, message)


def translate_command_line(command_line: str, database: str = "DB") -> str:
    """Returns the call that does what `command_line` does. `database` is the argument that the store replaces."""
    try:
        _, name, *words = (word for word in shlex.split(command_line) if word != database)
    except ValueError:
        return command_line
    if name not in METHOD_NAMES or "--help" in words or "-" in words:
        return command_line
    has_kind = bool(words and get_command([name])["commands"])
    declarations = get_command([name, *words[:1]] if has_kind else [name])["options"]
    options = index_options() | {option["flag"]: option for option in declarations}
    arguments: list[str] = []
    keywords: dict[str, list[str]] = {}
    remaining_words = iter(words)
    for word in remaining_words:
        flag, has_value, value = word.partition("=")
        if flag not in options:
            arguments.append(format_literal(word))
        elif options[flag]["kind"] == "switch":
            keywords[options[flag]["keyword"]] = ["True"]
        else:
            value = value if has_value else next(remaining_words, "")
            keywords.setdefault(options[flag]["keyword"], []).append(format_literal(value))
    for keyword, values in keywords.items():
        arguments.append(f"{keyword}={values[0] if len(values) == 1 else '[' + ', '.join(values) + ']'}")
    return f"store.{METHOD_NAMES[name]}({', '.join(arguments)})"


def format_literal(word: str) -> str:
    return word if re.fullmatch(r"(0|[1-9]\d*)(\.\d*[1-9])?", word) else json.dumps(word, ensure_ascii=False)


def format_help(command: Command) -> str:
    lines = []
    for option in command["options"]:
        # The type of a result replaces the formats in which the command line prints it.
        if option["is_hidden"] or (option["keyword"] == "format" and "table" in option["choices"]):
            continue
        text = translate_message(option["help"]).replace("20 in a table, all in CSV and JSON", "all")
        text += f" [one of: {', '.join(option['choices'])}]" if option["choices"] else ""
        text += f" [default: {option['default']}]" if option["default"] else ""
        type_name = {"switch": " (bool)", "list": " (one or a list)"}.get(option["kind"], "")
        line = f"{option['keyword']}{type_name}: {text}"
        lines.append(textwrap.fill(line, 110, initial_indent=" " * 4, subsequent_indent=" " * 8))
    return "\n".join(["Keyword arguments:", *lines])


def describe_options(command: str, kind: str | None = None, **switches: bool) -> str:
    """Returns the keyword arguments of a method of `Store`, with their defaults: `describe_options("mine", "trees")`.

    Without `kind`, it lists the miners of "mine" and the generators of "generate".
    """
    name = next((name for name, method_name in METHOD_NAMES.items() if method_name == command), command)
    declaration = get_command([name, kind] if kind else [name], switches)
    if declaration["commands"]:
        kinds = (f"    {item['name']!r}: {translate_message(item['about'])}" for item in declaration["commands"])
        return "\n".join([f"Kinds, whose keyword arguments `describe_options({command!r}, KIND)` lists:", *kinds])
    return format_help(declaration)


def bind_command(name: str) -> Callable[[Method], Method]:
    """Declares a method as the counterpart of the command `name`, and adds its options to the docstring."""

    def decorate(method: Method) -> Method:
        METHOD_NAMES[name] = method.__name__
        summary, _, details = (method.__doc__ or "").partition("\n")
        method.__doc__ = f"{summary}\n{textwrap.dedent(details).rstrip()}".rstrip() + f"\n\n{describe_options(name)}"
        return method

    return decorate
