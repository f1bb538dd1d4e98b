"""Prompts and request bodies that a case fills in. A case's text is data: it is never rendered itself."""

import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from evaldesk.records.text import suggestion
from evaldesk.records.values import Json, as_text, dump, encodable, map_texts, parse

if TYPE_CHECKING:
    from minijinja import Environment

VARIABLES = ("input", "context")
_FUNCTIONS = {"range", "dict", "namespace"}
_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)


def check_template(source: str) -> str:
    """Raises ValueError for bad syntax or an unknown variable."""
    from minijinja import Environment, TemplateError

    try:
        Environment().add_template("template", source)
    except TemplateError as error:
        raise ValueError(f"the template has a mistake on its line {error.line}: {error.detail}.") from None
    if name := min(_environment().undeclared_variables_in_str(source) - {*VARIABLES, *_FUNCTIONS}, default=None):
        raise ValueError(f'the template uses "{name}", which cases do not have. {suggestion(name, VARIABLES)}')
    return source


def check_body(body: Json) -> Json:
    """JSON written as one text is taken apart, so that no quote in a case can break it."""
    if isinstance(body, str):
        with suppress(ValueError):
            body = parse(body)
    if isinstance(body, str) and not _ONE_EXPRESSION.fullmatch(body):
        raise ValueError('write the body as a mapping, as in {question: "{{ input }}"}.')
    return map_texts(body, check_template)


def render(source: str, input: Json, context: Json) -> str:
    """Raises ValueError if the case lacks something that the template uses."""
    from minijinja import TemplateError

    try:
        return _environment().render_str(source, **map_texts({"input": input, "context": context}, encodable))
    except TemplateError as error:
        where = source.splitlines()[(error.line or 1) - 1].strip()
        raise ValueError(f"The template cannot be filled in from this case ({error.kind}): {where}") from None


def render_body(body: Json, input: Json, context: Json) -> Json:
    """A text that is one expression and nothing else keeps that expression's type."""

    def fill(source: str) -> Json:
        text, whole = render(source, input, context), _ONE_EXPRESSION.fullmatch(source)
        return parse(render(f"{{{{ ({whole[1].strip('-')})|json }}}}", input, context)) if whole else text

    return map_texts(body, fill)


@cache
def _environment() -> "Environment":
    from minijinja import Environment

    return Environment(filters={"json": dump}, finalizer=as_text, undefined_behavior="strict", fuel=5_000_000)
