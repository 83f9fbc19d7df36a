treespec: 1
note: 'Fitted on Kaggle''s Titanic training table, with columns and classes renamed.'
target: Titanic passenger
classes: [died, survived]
features:
  sex: {type: category, values: [female, male]}
  ticket class: {type: category, values: [first, second, third]}
  age: {type: number, seen_missing: true}
  siblings and spouses: {type: number}
  fare: {type: number}
training: {algorithm: cart, max_leaves: 7, prune: none}
tree:
  sex is female:
    ticket class is third:
      fare <= 23.4 or missing: {predict: survived, counts: [48, 69]}
      fare > 23.4: {predict: died, counts: [24, 3]}
    ticket class is not third or missing: {predict: survived, counts: [9, 161]}
  sex is male or missing:
    age <= 6.5:
      siblings and spouses <= 2.5 or missing: {predict: survived, counts: [0, 15]}
      siblings and spouses > 2.5: {predict: died, counts: [8, 1]}
    age > 6.5 or missing:
      ticket class is first: {predict: died, counts: [77, 43]}
      ticket class is not first or missing: {predict: died, counts: [383, 50]}
