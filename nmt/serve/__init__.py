"""The server: its protocols, its queue and its page."""
