treespec: 1
classes: [a, b]
features: {x: {type: float32}, k: {type: category, values: [1, 2.5]}}
combine: {method: vote, ties: last}
trees:
  - tree: {x < 0.7: a, else: b}
  - tree: {k is 1: b, k is not 1: a}
