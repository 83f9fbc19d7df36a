treespec: 1
classes: [false, true]
features:
  debt ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
training: {algorithm: c4.5, max_depth: 3}
tree:
  debt ratio <= 0.055 or missing:
    home is "a, b" or missing: {predict: false, counts: [41, 7]}
    home is no: {predict: false, counts: [26, 4]}
    home is own:
      debt ratio <= -1.06: {predict: false, counts: [9, 4]}
      debt ratio > -1.06 or missing: {predict: true, counts: [7, 24]}
    home is rent: {predict: false, counts: [40, 7]}
  debt ratio > 0.055: {predict: true, counts: [15, 116]}
