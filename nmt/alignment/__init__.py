"""Which words, and which sentences, translate each other. All of it is learned from the corpus alone."""
