"""Pictures and summaries of runs and models: the report page, heat maps and the network graph."""
