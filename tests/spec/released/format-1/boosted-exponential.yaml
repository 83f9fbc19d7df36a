treespec: 1
target: 'y'
classes: [0, 1]
features:
  debt ratio: {type: float32}
  年龄: {type: float32}
combine: {method: sum, base: [0.08017132503758977], link: sigmoid, scale: 2, ties: last}
trees:
  - tree:
      debt ratio <= -0.555: {score: -0.07149496514329977, rows: 98}
      -0.555 < debt ratio <= 0.055: {score: -0.023205342237061763, rows: 71}
      0.055 < debt ratio <= 0.57: {score: 0.0426040744021258, rows: 47}
      debt ratio > 0.57: {score: 0.09166666666666667, rows: 84}
  - tree:
      debt ratio <= -0.555: {score: -0.06781828288891416, rows: 98}
      -0.555 < debt ratio <= 0.055: {score: -0.02099827734283806, rows: 71}
      0.055 < debt ratio <= 0.57: {score: 0.03905469883425528, rows: 47}
      debt ratio > 0.57: {score: 0.09007310369447732, rows: 84}
  - tree:
      debt ratio <= -0.015:
        年龄 <= -0.87: {score: -0.004312866251722714, rows: 30}
        年龄 > -0.87: {score: -0.05851671598748255, rows: 128}
      -0.015 < debt ratio <= 0.57: {score: 0.029658376659910085, rows: 58}
      debt ratio > 0.57: {score: 0.08822893627753792, rows: 84}
