treespec: 1
features:
  debt ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
training: {algorithm: cart, max_depth: 3, prune: none}
tree:
  debt ratio <= -0.195:
    debt ratio <= -1.36:
      年龄 <= 2.08 or missing: {predict: -1.745783963974286, rows: 24}
      年龄 > 2.08: {predict: -7.64755116584497, rows: 1}
    debt ratio > -1.36 or missing:
      home is own: {predict: 0.17586484647560607, rows: 31}
      home is not own or missing: {predict: -0.7001579484866634, rows: 85}
  debt ratio > -0.195 or missing:
    debt ratio <= 1.01 or missing:
      debt ratio <= 0.57 or missing: {predict: 0.35316943512368226, rows: 75}
      debt ratio > 0.57: {predict: 0.9549221007625688, rows: 39}
    debt ratio > 1.01:
      home is own: {predict: 2.550206324328963, rows: 9}
      home is not own or missing: {predict: 1.5372356246572694, rows: 36}
