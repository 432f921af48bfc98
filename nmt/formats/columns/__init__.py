"""Which column, field or language of a file is the source, and which the target."""
