treespec: 1
target: 'y'
classes: [0, 1, 2]
features:
  debt ratio: {type: float32}
  年龄: {type: float32, seen_missing: true}
  home: {type: category, values: ['a, b', 'no', own, rent], seen_missing: true}
combine: {method: sum, base: [-0.06835973, 0.40584725, -0.33748734], link: softmax}
trees:
  - output: 0
    tree:
      debt ratio < -0.53:
        home is own: {score: -0.08497148}
        home is not own or missing: {score: 0.37430388}
      -0.53 <= debt ratio < -0.2: {score: 0.005991247}
      debt ratio >= -0.2 or missing: {score: -0.1708054}
  - output: 1
    tree:
      debt ratio < -0.54:
        home in ["a, b", no, rent]: {score: -0.18675502}
        home is own or missing: {score: 0.1381093}
      -0.54 <= debt ratio < 1.02: {score: 0.11785118}
      debt ratio >= 1.02 or missing: {score: -0.15926802}
  - output: 2
    tree:
      debt ratio < 0.08: {score: -0.13663942}
      0.08 <= debt ratio < 0.95: {score: 0.0033865555}
      debt ratio >= 0.95 or missing:
        年龄 < 0.62 or missing: {score: 0.5108233}
        年龄 >= 0.62: {score: 0.16482161}
  - output: 0
    tree:
      debt ratio < -0.4:
        home is own: {score: -0.080382675}
        home is not own or missing: {score: 0.23231395}
      debt ratio >= -0.4 or missing:
        年龄 < 1.64 or missing: {score: -0.14485715}
        年龄 >= 1.64: {score: 0.106086}
  - output: 1
    tree:
      debt ratio < -0.4:
        home in ["a, b", no, rent]: {score: -0.13566694}
        home is own or missing: {score: 0.10902045}
      -0.4 <= debt ratio < 1.02: {score: 0.10333962}
      debt ratio >= 1.02 or missing: {score: -0.1229911}
  - output: 2
    tree:
      debt ratio < -0.5: {score: -0.15301783}
      -0.5 <= debt ratio < 0.95: {score: -0.029232709}
      debt ratio >= 0.95 or missing:
        年龄 < 0.54: {score: 0.34363014}
        年龄 >= 0.54 or missing: {score: 0.1472876}
  - output: 0
    tree:
      debt ratio < -0.2:
        home is own: {score: -0.053790484}
        home is not own or missing: {score: 0.15653889}
      debt ratio >= -0.2 or missing:
        年龄 < 0.99 or missing: {score: -0.1587184}
        年龄 >= 0.99: {score: -0.039540444}
  - output: 1
    tree:
      debt ratio < -0.89:
        home in ["a, b", no, rent]: {score: -0.1540876}
        home is own or missing: {score: 0.04089757}
      -0.89 <= debt ratio < 1.02: {score: 0.055171527}
      debt ratio >= 1.02 or missing: {score: -0.09480108}
  - output: 2
    tree:
      debt ratio < 0.95:
        年龄 < -1.4: {score: 0.14031845}
        年龄 >= -1.4 or missing: {score: -0.084188}
      debt ratio >= 0.95 or missing:
        年龄 < 0.62 or missing: {score: 0.23850079}
        年龄 >= 0.62: {score: 0.06532732}
