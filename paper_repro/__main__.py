import sys

from paper_repro.command import main

if __name__ == "__main__":
    sys.exit(main())
