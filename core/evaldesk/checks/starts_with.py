"""The check of how a value begins."""

from evaldesk.checks.spec import Observed
from evaldesk.checks.values import Picked, ValueCheck, folded
from evaldesk.files.specs import Text


class StartsWith(ValueCheck):
    starts_with: Text
    ignore_case: bool = False

    def test_value(self, picked: Picked) -> Observed:
        return folded(picked.text, self.ignore_case).startswith(folded(self.starts_with, self.ignore_case)), ""
