"""The check that a value is one well-formed XML document."""

from typing import Literal
from xml.parsers import expat

from evaldesk.checks.spec import Observed
from evaldesk.checks.values import Picked, ValueCheck
from evaldesk.records.values import encodable


class IsXml(ValueCheck):
    is_xml: Literal[True]

    def test_value(self, picked: Picked) -> Observed:
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.EntityDeclHandler = _refuse_entity
        try:
            parser.Parse(encodable(picked.text), True)
        except expat.ExpatError as error:
            return False, f"which is not XML ({error})"
        return True, ""


def _refuse_entity(*declaration: object) -> None:
    raise expat.ExpatError("it declares an entity, which could expand without end")
