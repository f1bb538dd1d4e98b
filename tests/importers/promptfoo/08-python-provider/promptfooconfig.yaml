prompts: ['Order {{order}} for {{name}}', '{{ name | upper }} asks about {{order}}']
providers:
  - id: file://shop.py
    config: {status: shipped}
  - echo
tests:
  - vars: {order: 81, name: Robin}
    assert: [{type: contains, value: shipped}]
  - vars: {order: 7, name: Sam}
    assert: [{type: contains, value: Sam}]
  - vars: {order: 0, name: Kim}
    assert: [{type: not-contains, value: refund}]
