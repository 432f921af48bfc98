"""Translation memories: finding a line's match, repairing a near one, and taking new words from them."""
