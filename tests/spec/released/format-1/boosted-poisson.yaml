treespec: 1
target: 'y'
features:
  debt_ratio: {type: number}
  年龄: {type: number, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent]}
combine: {method: sum, link: exp}
trees:
  - tree:
      debt_ratio <= -0.5349999999999999: {score: -0.1033834819470198, rows: 102}
      -0.5349999999999999 < debt_ratio <= -0.205: {score: -0.07773233201950176, rows: 36}
      -0.205 < debt_ratio <= 0.9450000000000001 or missing: {score: -0.06306038363476567, rows: 111}
      debt_ratio > 0.9450000000000001: {score: -0.028000509744276217, rows: 51}
  - tree:
      debt_ratio <= -0.5349999999999999: {score: -0.03022305931292581, rows: 102}
      -0.5349999999999999 < debt_ratio <= -0.205: {score: -0.00493136831382358, rows: 36}
      -0.205 < debt_ratio <= 0.9450000000000001 or missing: {score: 0.008950262023572372, rows: 111}
      debt_ratio > 0.9450000000000001: {score: 0.04046260503262923, rows: 51}
  - tree:
      debt_ratio <= -0.5349999999999999:
        年龄 <= -0.8149999999999998: {score: -0.012766563433552558, rows: 20}
        年龄 > -0.8149999999999998 or missing: {score: -0.03373891946782983, rows: 82}
      -0.5349999999999999 < debt_ratio <= 0.9450000000000001 or missing: {score: 0.005279363372657119, rows: 147}
      debt_ratio > 0.9450000000000001: {score: 0.036888861491709994, rows: 51}
