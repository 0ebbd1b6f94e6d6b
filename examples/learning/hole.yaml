# A hole that is 0.5 mm wider than a peg of 20 mm, and no chamfer.
based_on: franka
obstacles:
  block: {position: [0.4, 0, 0.28], radius: 4 cm, length: 4 cm, hole: {radius: 10.25 mm, depth: 3 cm}, friction: 0.3}
