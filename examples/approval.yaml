treespec: 1
target: approved
classes: ['no', 'yes']
features:
  income: {type: number, seen_missing: true}
  age: {type: number}
  housing: {type: category, values: [free, own, rent]}
tree:
  income <= 42000 or missing:
    housing is own: {predict: 'yes', counts: [2, 31]}
    housing is not own or missing: {predict: 'no', counts: [40, 3]}
  income > 42000:
    age < 21: {predict: 'no', counts: [6, 1]}
    age >= 21 or missing: {predict: 'yes', counts: [5, 120]}
