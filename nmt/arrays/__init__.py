"""Many sentences as one array of ids, in memory or mapped from disk."""
