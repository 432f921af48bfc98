"""The C library in `c/`, how it is built and loaded, and the translation engine on it. Imports no torch."""
