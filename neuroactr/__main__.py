"""`python -m neuroactr`, which is also how torchrun starts the command line."""

import sys

from neuroactr.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
