"""Run one cell, or a grid of them with -m. The same app as the `pcbench` command."""

from pcbench.cli import main

if __name__ == "__main__":
    main()
