question: Is it polite?
safety: true
