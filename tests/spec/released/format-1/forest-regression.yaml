treespec: 1
target: 'y'
features:
  debt ratio: {type: float32}
  年龄: {type: float32}
combine: {method: mean}
trees:
  - tree:
      debt ratio < -1.43: {predict: -2.3404577569035148, rows: 17}
      -1.43 <= debt ratio <= -0.09 or missing: {predict: -0.4707817490996165, rows: 81}
      -0.09 < debt ratio <= 1.215: {predict: 0.679601239366756, rows: 73}
      debt ratio > 1.215: {predict: 2.271118862715458, rows: 16}
  - tree:
      debt ratio <= -2.635: {predict: -3.4026401759107174, rows: 3}
      -2.635 < debt ratio < -0.195: {predict: -0.48181452502715094, rows: 85}
      -0.195 <= debt ratio <= 1.11 or missing: {predict: 0.5888237661766643, rows: 80}
      debt ratio > 1.11: {predict: 2.0452026651566597, rows: 21}
  - tree:
      debt ratio <= -1.27: {predict: -1.6039420578942936, rows: 22}
      -1.27 < debt ratio < -0.195: {predict: -0.3729691791943991, rows: 66}
      -0.195 <= debt ratio <= 0.945 or missing: {predict: 0.5118058962460422, rows: 66}
      debt ratio > 0.945: {predict: 1.6768744566958615, rows: 29}
