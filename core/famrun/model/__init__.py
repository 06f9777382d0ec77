"""The vocabulary: families, contracts, receipts and hooks. Nothing here does I/O."""
