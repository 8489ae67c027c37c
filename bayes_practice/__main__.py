import sys

from bayes_practice.cli import main

if __name__ == "__main__":
    sys.exit(main())
