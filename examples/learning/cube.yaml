# A table at the height of the arm's base, with a cube and a bowl on it.
based_on: franka
obstacles:
  table: {position: [0.6, 0, -0.02], box: [0.9, 1.6, 0.04]}
  cube: {position: [0.45, -0.1, 0.02], box: [4 cm, 4 cm, 4 cm], mass: 50 g, friction: 0.8, varies: [6 cm, 6 cm, 0]}
  bowl: {position: [0.45, 0.2, 0.025], radius: 8 cm, length: 5 cm, hole: {radius: 7.5 cm, depth: 4.5 cm}}
cameras:
  front: {position: [1.2, 0, 0.6], target: [0.4, 0, 0.15]}
