anthropic:
  model: claude-haiku-5-5
  system_file: prompt.md
  tools:
    - name: search_articles
      description: Searches the shop's help articles by keyword.
      python: retrieval.py:search_articles
      input_schema: {type: object, properties: {query: {type: string}}, required: [query]}
