"""The audit of a real guard's files. It shares no code with the guard or the reference."""
