"""The `gems` command: one module per subcommand."""
