"""The classes that plugins and callers see: families, contracts, records, results and hooks."""
