treespec: 1
target: 'y'
classes: [0, 1, 2]
features:
  debt ratio: {type: float32}
  年龄: {type: float32}
combine: {method: sum, base: [-0.06835973, 0.40584725, -0.33748734], link: softmax}
trees:
  - tree:
      debt ratio < -0.53:
        年龄 < -1.34: {score: [-0.025815489, -0.04888496, 0.09357011]}
        年龄 >= -1.34 or missing: {score: [0.29169273, -0.11152924, -0.18825306]}
      -0.53 <= debt ratio < 0.95: {score: [-0.11361028, 0.12481878, -0.041800994]}
      debt ratio >= 0.95 or missing: {score: [-0.20369913, -0.1396509, 0.43602857]}
  - tree:
      debt ratio < -1.42: {score: [0.29652023, -0.18607643, -0.1601326]}
      -1.42 <= debt ratio < -0.2: {score: [0.11474199, -0.026030732, -0.11918848]}
      -0.2 <= debt ratio < 1.02: {score: [-0.13883354, 0.11593992, -0.012425713]}
      debt ratio >= 1.02 or missing: {score: [-0.18611598, -0.12531894, 0.28477943]}
  - tree:
      debt ratio < -0.54: {score: [0.14521857, -0.06626712, -0.14143813]}
      -0.54 <= debt ratio < -0.2: {score: [0.012490776, 0.024995767, -0.05663926]}
      -0.2 <= debt ratio < 1.02: {score: [-0.121333875, 0.08900513, -0.0052400776]}
      debt ratio >= 1.02 or missing: {score: [-0.17389901, -0.096406676, 0.20214686]}
