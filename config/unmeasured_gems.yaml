# A robot file for a GEMs whose friction has not been measured: give it as --robot while you commission.
# The figures are assumed. They cover the friction at rest of the scene `gems`, and half as much again.
version: 1
drives:
  "*": {friction_uncertainty: 2.5 N*m}
  "neck_*": &small {friction_uncertainty: 0.6 N*m}
  "*_wrist_*": *small
  "*_hip_*": &leg {friction_uncertainty: 5 N*m}
  "*_knee": *leg
  "*_ankle_*": *leg
