"""Prompts and request bodies that a case fills in. A case's text is data: it is never rendered itself."""

import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from evaldesk.records.text import suggestion
from evaldesk.records.values import Json, as_text, dump, encodable, map_texts, parse

if TYPE_CHECKING:
    from minijinja import Environment

VARIABLES = ("input", "context")
_OF_REQUESTS = (*VARIABLES, "messages", "session")
_HOST = re.compile(r"(https?://|\$\{\w+\})([^/?{]|\{(?![{%]))*([/?]|$)")
_FUNCTIONS = {"range", "dict", "namespace"}
_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)


def check_template(source: str, variables: tuple[str, ...] = VARIABLES) -> str:
    """Raises ValueError for bad syntax or an unknown variable."""
    from minijinja import Environment, TemplateError

    try:
        Environment().add_template("template", source)
    except TemplateError as error:
        raise ValueError(f"the template has a mistake on its line {error.line}: {error.detail}.") from None
    if name := min(_environment().undeclared_variables_in_str(source) - {*variables, *_FUNCTIONS}, default=None):
        raise ValueError(f'the template uses "{name}", which cases do not have. {suggestion(name, variables)}')
    return source


def check_body(body: Json) -> Json:
    """JSON written as one text is taken apart, so that no quote in a case can break it."""
    if isinstance(body, str):
        with suppress(ValueError):
            body = parse(body)
    if isinstance(body, str) and not _ONE_EXPRESSION.fullmatch(body):
        raise ValueError('write the body as a mapping, as in {question: "{{ input }}"}.')
    return map_texts(body, lambda text: check_template(text, _OF_REQUESTS))


def check_header(text: str) -> str:
    return check_template(text, _OF_REQUESTS) if "{{" in text else text


def check_url(text: str) -> str:
    """No case or reply may choose where the headers go."""
    if "{{" in text and not _HOST.match(text):
        raise ValueError("a template may fill in an address's path or query, and not its host.")
    return check_header(text)


def render(source: str, **values: Json) -> str:
    """Raises ValueError if the case lacks something that the template uses."""
    return _render(_environment(), source, values)


def render_url(source: str, **values: Json) -> str:
    return _render(_environment(for_url=True), source, values)


def render_body(body: Json, **values: Json) -> Json:
    """A text that is one expression and nothing else keeps that expression's type."""

    def fill(source: str) -> Json:
        text, whole = render(source, **values), _ONE_EXPRESSION.fullmatch(source)
        return parse(render(f"{{{{ ({whole[1].strip('-')})|json }}}}", **values)) if whole else text

    return map_texts(body, fill)


def _render(environment: "Environment", source: str, values: dict[str, Json]) -> str:
    from minijinja import TemplateError

    try:
        return environment.render_str(source, **{k: map_texts(v, encodable) for k, v in values.items() if k in source})
    except TemplateError as error:
        where = source.splitlines()[(error.line or 1) - 1].strip()
        raise ValueError(f"The template cannot be filled in from this case ({error.kind}): {where}") from None


@cache
def _environment(for_url: bool = False) -> "Environment":
    from minijinja import Environment

    finalizer = (lambda value: quote(as_text(value), safe="")) if for_url else as_text
    return Environment(filters={"json": dump}, finalizer=finalizer, undefined_behavior="strict", fuel=5_000_000)
