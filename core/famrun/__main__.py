"""The entry point of `famrun` and of `python -m famrun`."""


def main() -> None:
    """Run the command line. Until a command begins, Ctrl-C ends the process on the spot.

    Python would raise KeyboardInterrupt in the middle of some import, and print a traceback.
    """
    try:
        import signal

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    from famrun import cli

    cli.main(prog_name="famrun")


if __name__ == "__main__":
    main()
