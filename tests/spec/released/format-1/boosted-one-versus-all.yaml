treespec: 1
target: 'y'
classes: [0, 1, 2]
features:
  debt_ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
combine: {method: sum, link: sigmoid}
trees:
  - output: 0
    tree:
      debt_ratio <= -1.4549999999999998: {score: -0.5717868018183708, rows: 21}
      -1.4549999999999998 < debt_ratio <= -0.5349999999999999: {score: -0.7095631246119536, rows: 81}
      -0.5349999999999999 < debt_ratio <= -0.205: {score: -0.8589616832240137, rows: 36}
      debt_ratio > -0.205 or missing: {score: -0.9787763688435867, rows: 162}
  - output: 1
    tree:
      debt_ratio <= -1.4549999999999998: {score: -0.24630559317994766, rows: 21}
      -1.4549999999999998 < debt_ratio <= -0.4649999999999999: {score: -0.1432673493283519, rows: 88}
      -0.4649999999999999 < debt_ratio <= 0.9800000000000001 or missing: {score: -0.006099946811525675, rows: 144}
      debt_ratio > 0.9800000000000001: {score: -0.19919184656238492, rows: 47}
  - output: 2
    tree:
      debt_ratio <= 0.05500000000000001 or missing: {score: -1.3194077397460102, rows: 169}
      0.05500000000000001 < debt_ratio <= 0.9450000000000001: {score: -1.2281804839723034, rows: 80}
      debt_ratio > 0.9450000000000001:
        年龄 <= 0.5500000000000002: {score: -0.8253971193069382, rows: 29}
        年龄 > 0.5500000000000002 or missing: {score: -1.0453653903862585, rows: 22}
  - output: 0
    tree:
      debt_ratio <= -1.4549999999999998: {score: 0.2358482173739479, rows: 21}
      -1.4549999999999998 < debt_ratio <= -0.5349999999999999: {score: 0.13013272742896917, rows: 81}
      -0.5349999999999999 < debt_ratio <= -0.205: {score: 0.003827082169693177, rows: 36}
      debt_ratio > -0.205 or missing: {score: -0.1095939086531482, rows: 162}
  - output: 1
    tree:
      debt_ratio <= -1.4549999999999998: {score: -0.1394923994422835, rows: 21}
      -1.4549999999999998 < debt_ratio <= -0.5349999999999999: {score: -0.04766989656684975, rows: 81}
      -0.5349999999999999 < debt_ratio <= 0.9800000000000001 or missing: {score: 0.07411064411553392, rows: 151}
      debt_ratio > 0.9800000000000001: {score: -0.09598589270986925, rows: 47}
  - output: 2
    tree:
      debt_ratio <= -0.5349999999999999: {score: -0.10905729927776352, rows: 102}
      -0.5349999999999999 < debt_ratio <= 0.9450000000000001 or missing: {score: -0.024840101725900853, rows: 147}
      debt_ratio > 0.9450000000000001:
        年龄 <= 0.5500000000000002: {score: 0.2957211513743601, rows: 29}
        年龄 > 0.5500000000000002 or missing: {score: 0.14826191169157202, rows: 22}
  - output: 0
    tree:
      debt_ratio <= -0.5349999999999999:
        年龄 <= -0.8149999999999998: {score: 0.05559772032487625, rows: 20}
        年龄 > -0.8149999999999998 or missing: {score: 0.14967787691949852, rows: 82}
      -0.5349999999999999 < debt_ratio <= -0.205: {score: 0.003438752185799306, rows: 36}
      debt_ratio > -0.205 or missing: {score: -0.10419762516067924, rows: 162}
  - output: 1
    tree:
      debt_ratio <= -1.4549999999999998: {score: -0.1284603530065009, rows: 21}
      -1.4549999999999998 < debt_ratio <= -0.4649999999999999: {score: -0.04136819507356018, rows: 88}
      -0.4649999999999999 < debt_ratio <= 0.9450000000000001 or missing: {score: 0.07328623216729135, rows: 140}
      debt_ratio > 0.9450000000000001: {score: -0.08101911308061838, rows: 51}
  - output: 2
    tree:
      debt_ratio <= 0.05500000000000001 or missing: {score: -0.08393366561793518, rows: 169}
      0.05500000000000001 < debt_ratio <= 0.9450000000000001: {score: 0.0016331382551766115, rows: 80}
      debt_ratio > 0.9450000000000001:
        年龄 <= 0.5500000000000002: {score: 0.240271445883343, rows: 29}
        年龄 > 0.5500000000000002 or missing: {score: 0.12432899848498585, rows: 22}
