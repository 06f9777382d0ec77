"""The tool source, as `famrun.inspect_tools` imports it."""

from famrun.adapters.inspect.sample import EpisodeTools

__all__ = ["EpisodeTools"]
