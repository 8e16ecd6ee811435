test('docs', python, args: files('test_docs.py'), env: test_env, protocol: 'tap', suite: 'docs')
