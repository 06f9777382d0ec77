"""The adapters that ship. Each module is one runtime, and each class in it a configuration."""
