treespec: 1
classes: [0, 1, 2]
features:
  debt ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
training: {algorithm: id3, max_depth: 2, bins: 3}
tree:
  debt ratio <= -1.68:
    home is "a, b": {predict: 0, counts: [4, 0, 0]}
    home is no: {predict: 0, counts: [1, 1, 0]}
    home is own: {predict: 0, counts: [2, 0, 0]}
    home is rent or missing: {predict: 0, counts: [5, 0, 0]}
  -1.68 < debt ratio <= 0.54 or missing:
    home is "a, b" or missing: {predict: 0, counts: [28, 22, 7]}
    home is no: {predict: 0, counts: [20, 17, 2]}
    home is own: {predict: 1, counts: [5, 34, 9]}
    home is rent: {predict: 1, counts: [20, 33, 3]}
  debt ratio > 0.54:
    home is "a, b" or missing: {predict: 2, counts: [1, 13, 14]}
    home is no: {predict: 1, counts: [0, 11, 11]}
    home is own: {predict: 2, counts: [1, 3, 11]}
    home is rent: {predict: 2, counts: [2, 9, 11]}
