"""The process in which `call` and `Pool` run functions."""
