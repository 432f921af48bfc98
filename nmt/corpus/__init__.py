"""From files to pairs: discovery, sides, splits, downloads and the survey. Imports no torch."""
