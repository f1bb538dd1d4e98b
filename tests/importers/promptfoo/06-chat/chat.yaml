- role: system
  content: You answer for {{shop}}.
- role: user
  content: What is this?
- role: assistant
  content: An example.
- role: user
  content: '{{question}}'
