treespec: 1
target: 'y'
features:
  debt_ratio: {type: number}
  年龄: {type: number}
  home: {type: category, values: ['a, b', 'no', own, rent]}
combine: {method: sum, link: signed_square}
trees:
  - tree:
      debt_ratio <= -0.7949999999999999: {score: 0.003035458660581039, rows: 72}
      -0.7949999999999999 < debt_ratio <= 0.05500000000000001 or missing: {score: 0.07649697786113854, rows: 97}
      0.05500000000000001 < debt_ratio <= 0.5950000000000001: {score: 0.13929416858280697, rows: 48}
      debt_ratio > 0.5950000000000001: {score: 0.20065268958219323, rows: 83}
  - tree:
      debt_ratio <= -1.3999999999999997: {score: -0.13023706904302043, rows: 24}
      -1.3999999999999997 < debt_ratio <= -0.19499999999999998: {score: -0.04984213343670226, rows: 117}
      -0.19499999999999998 < debt_ratio <= 0.5950000000000001 or missing: {score: 0.02213484017472518, rows: 76}
      debt_ratio > 0.5950000000000001: {score: 0.0876502579594233, rows: 83}
  - tree:
      debt_ratio <= -1.3999999999999997: {score: -0.11721336742242178, rows: 24}
      -1.3999999999999997 < debt_ratio <= -0.19499999999999998: {score: -0.04485792026051089, rows: 117}
      -0.19499999999999998 < debt_ratio <= 0.5950000000000001 or missing: {score: 0.019921355576891647, rows: 76}
      debt_ratio > 0.5950000000000001: {score: 0.07888523588428298, rows: 83}
