"""Reading the project's files: YAML, its sections, and numbers with units."""
