"""Making folders."""

from evaldesk.suite.files import make_folder as make_folder
