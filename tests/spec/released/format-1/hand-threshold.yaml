treespec: 1
classes: [false, true]
features: {x: {type: number}}
combine: {method: mean, link: sigmoid, scale: 2, threshold: 0.3}
trees:
  - tree: {x <= 1: -2, 1 < x <= 2: -0.5, x > 2 or missing: 1}
  - tree: 0.1
