"""Everything that is only faster. `choose` applies it to the plain model from outside."""
