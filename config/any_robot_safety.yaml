# Limits for a robot that has no safety file of its own: the defaults, watching each limb's tip.
# With no `droop` section, the bus is not checked. Start your own file from safety.yaml.
version: 1
contact:
  region: chest
  clamped: true
