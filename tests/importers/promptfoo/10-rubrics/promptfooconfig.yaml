prompts: ['Reply: {{reply}}']
providers:
  - id: openai:chat:gpt-4o-mini
    config: {temperature: 0}
defaultTest:
  options: {provider: 'openai:chat:gpt-4o'}
  assert:
    - {type: llm-rubric, value: Mentions «thanks»}
tests:
  - vars: {reply: Many thanks}
  - vars: {reply: Go away}
  - vars: {reply: 'Sorry, and thanks'}
    assert:
      - {type: llm-rubric, value: Mentions «Sorry», threshold: 0.8}
  - vars: {reply: No thanks}
    assert:
      - {type: llm-rubric, value: Mentions «Sorry», threshold: 0.8}
  - vars: {reply: 'Refund sent, thanks'}
    assert:
      - {type: not-llm-rubric, value: Mentions «Refund»}
  - vars: {reply: 'It shipped, thanks'}
    assert:
      - {type: not-llm-rubric, value: Mentions «Refund»}
      - {type: model-graded-closedqa, value: Mentions «shipped»}
