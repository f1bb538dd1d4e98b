description: Two prompts and two providers
prompts:
  - 'Convert this to {{language}}: {{ text }}'
  - 'SHOUT {{text}} in {{ language | lower }}'
providers:
  - openai:gpt-4o-mini
  - anthropic:messages:claude-haiku-4-5
tests:
  - vars: {language: French, text: Hello world}
    assert:
      - {type: contains, value: Hello}
  - vars: {language: Spanish, text: Where is the library?}
    assert:
      - {type: icontains, value: LIBRARY}
      - {type: not-contains, value: spanish}
  - vars: {language: [Dutch, German], text: [Yes, No thanks]}
    assert:
      - {type: not-icontains, value: '{{language}}: yes'}
  - vars: {language: Greek}
    assert:
      - {type: regex, value: 'Greek: ?$'}
