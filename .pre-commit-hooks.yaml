- id: treespec-check
  name: treespec check
  description: Find faults in specs, and prove the policy named by args such as [--policy, policy.txt].
  entry: treespec check --only-specs
  language: python
  files: \.ya?ml$
- id: treespec-export
  name: treespec export --check
  description: Fail if exported code is stale. Needs args such as [tree.yaml, --to, python, -o, tree.py].
  entry: treespec export --check
  language: python
  pass_filenames: false
  always_run: true
