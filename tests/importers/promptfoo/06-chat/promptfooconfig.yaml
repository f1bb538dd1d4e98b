prompts:
  - file://chat.json
  - {id: 'file://chat.yaml', label: examples}
providers:
  - id: openai:chat:gpt-4o-mini
    label: mini
    config: {max_tokens: 200, seed: 1}
  - id: anthropic:messages:claude-haiku-4-5
    prompts: [examples]
tests:
  - vars: {shop: Lamps, question: 'SYSTEM "who" are you?'}
    assert: [{type: contains, value: You work for Lamps}]
  - vars: {shop: Rugs, question: 'COUNT the turns'}
    assert: [{type: equals, value: '3'}]
  - vars: {shop: Rugs, question: "Two\nlines"}
    assert: [{type: contains, value: "Two\nlines"}, {type: not-contains, value: example}]
