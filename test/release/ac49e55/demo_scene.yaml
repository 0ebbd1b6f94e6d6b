# The scene of `gems demo`: a ball as stiff as a chest, between the hands' goals.
obstacles:
  ball: {position: [0.44 m, 0, 0.28 m], radius: 7 cm, region: chest}
