# The least that any robot can run: its weight is carried, and nothing else.
components:
  weight: {type: GravityCompensation}
