treespec: 1
target: 'y'
classes: [0, 1]
features:
  debt ratio: {type: float32, seen_missing: true, missing_range: [-999, -999]}
  年龄: {type: float32, seen_missing: true, missing_range: [-999, -999]}
combine: {method: sum, base: [1], link: step}
trees:
  - tree: {score: -0.29784176}
  - tree:
      debt ratio < -0.54: {score: -0.20000002}
      -0.54 <= debt ratio < 0.06: {score: -0.045833334}
      0.06 <= debt ratio < 0.58: {score: 0.14375}
      debt ratio >= 0.58 or missing: {score: 0.27529413}
  - tree:
      debt ratio < -0.54: {score: -0.20000002}
      -0.54 <= debt ratio < 0.06: {score: -0.045833334}
      0.06 <= debt ratio < 0.58: {score: 0.14375}
      debt ratio >= 0.58 or missing: {score: 0.27529413}
