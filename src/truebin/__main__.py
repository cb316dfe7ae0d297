"""`python -m truebin` is the `truebin` command."""

import sys

from truebin._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
