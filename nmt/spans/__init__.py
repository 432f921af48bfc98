"""A line as typed spans: text, frames, literals and markup. Only text is translated."""
