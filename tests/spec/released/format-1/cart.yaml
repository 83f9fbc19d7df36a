treespec: 1
classes: [0, 1]
features:
  debt ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
training: {algorithm: cart, max_depth: 3, prune: none}
tree:
  debt ratio <= 0.055 or missing:
    home is own:
      debt ratio <= -1.06: {predict: 0, counts: [9, 4]}
      debt ratio > -1.06 or missing: {predict: 1, counts: [7, 24]}
    home is not own or missing:
      年龄 <= -0.965: {predict: 0, counts: [11, 8]}
      年龄 > -0.965 or missing: {predict: 0, counts: [96, 10]}
  debt ratio > 0.055:
    debt ratio <= 0.57:
      年龄 <= 0.415: {predict: 1, counts: [5, 27]}
      年龄 > 0.415 or missing: {predict: 1, counts: [7, 8]}
    debt ratio > 0.57 or missing:
      年龄 <= 1.98 or missing: {predict: 1, counts: [2, 81]}
      年龄 > 1.98: {predict: 0, counts: [1, 0]}
