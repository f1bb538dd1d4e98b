- vars: {question: 'Help, politely please', urgent: true}
  assert: [{type: contains, value: Urgent!}]
- vars: {question: 'Say {{tone}} hello'}
  assert: [{type: contains, value: Say politely hello}]
