treespec: 1
target: 'y'
classes: [0, 1, 2]
features:
  debt ratio: {type: float32}
  年龄: {type: float32}
tree:
  debt ratio <= -2.44: {predict: 0, counts: [3, 1, 0]}
  -2.44 < debt ratio < -1.43: {predict: 0, counts: [17, 1, 0]}
  -1.43 <= debt ratio <= -0.535:
    年龄 <= -1.37: {predict: 1, counts: [2, 3, 3]}
    年龄 > -1.37 or missing: {predict: 0, counts: [47, 25, 0]}
  -0.535 < debt ratio <= 1.01 or missing:
    年龄 <= 0.92 or missing: {predict: 1, counts: [10, 93, 20]}
    年龄 > 0.92: {predict: 1, counts: [10, 11, 9]}
  debt ratio > 1.01:
    年龄 <= 0.575 or missing: {predict: 2, counts: [0, 2, 29]}
    年龄 > 0.575: {predict: 1, counts: [0, 7, 7]}
