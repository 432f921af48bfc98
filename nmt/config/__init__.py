"""Settings: their schema, recipes, overrides and presets. Imports no torch."""
