treespec: 1
target: 'y'
classes: [0, 1, 2]
features:
  debt ratio: {type: float32}
  年龄: {type: float32}
combine: {method: mean}
trees:
  - tree:
      debt ratio <= -0.555:
        年龄 <= -1.16: {counts: [4, 8, 3], rows: 10}
        年龄 > -1.16 or missing: {counts: [65, 25, 0], rows: 56}
      -0.555 < debt ratio <= 1.035 or missing: {counts: [18, 113, 25], rows: 95}
      debt ratio > 1.035: {counts: [0, 7, 32], rows: 26}
  - tree:
      年龄 <= -1.37: {counts: [5, 12, 12], rows: 16}
      -1.37 < 年龄 <= -0.94: {counts: [15, 3, 5], rows: 15}
      -0.94 < 年龄 <= 1.285 or missing: {counts: [48, 131, 32], rows: 135}
      年龄 > 1.285: {counts: [14, 9, 14], rows: 23}
  - tree:
      年龄 <= -0.045 or missing: {counts: [54, 50, 28], rows: 85}
      -0.045 < 年龄 <= 1.47: {counts: [41, 81, 25], rows: 84}
      1.47 < 年龄 <= 2.33: {counts: [5, 4, 11], rows: 13}
      年龄 > 2.33: {counts: [1, 0, 0]}
