points:
  tool: {frame: carriage}
tripwire: {collision_force: 30 N}
