"""A search of the shop's help articles, by keyword."""

import json
import re
from pathlib import Path

ARTICLES = json.loads(Path(__file__).with_name("articles.json").read_text("utf-8"))


def search_articles(arguments):
    """The two articles that match the most keywords, best first."""
    query = arguments["query"].lower()

    def matches(article):
        return sum(bool(re.search(rf"\b{keyword}", query)) for keyword in article["keywords"])

    found = sorted(filter(matches, ARTICLES), key=matches, reverse=True)
    return [{"title": article["title"], "text": article["text"]} for article in found[:2]]
