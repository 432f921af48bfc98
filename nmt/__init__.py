"""Recurrent neural machine translation."""
