treespec: 1
classes: [0, 1]
features:
  debt ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
training: {algorithm: cart, max_depth: 2, class_weight: balanced}
tree:
  debt ratio <= 0.055 or missing:
    home is own: {predict: 1, counts: [17.3913043, 25.9259259], rows: 44}
    home is not own or missing: {predict: 0, counts: [116.304348, 16.6666667], rows: 125}
  debt ratio > 0.055: {predict: 1, counts: [16.3043478, 107.407407], rows: 131}
