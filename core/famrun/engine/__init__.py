"""The engines: plugin loading, contracts, episodes, replay and the solver."""
