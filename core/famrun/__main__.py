"""`python -m famrun`."""

from famrun.cli import main

if __name__ == "__main__":
    main(prog_name="famrun")
