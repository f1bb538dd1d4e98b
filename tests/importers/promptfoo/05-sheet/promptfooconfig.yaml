prompts: ['Reply: {{greeting}} {{name}}']
providers:
  - id: openai:chat:gpt-4o-mini
    config: {temperature: 0}
tests: file://tests.csv
