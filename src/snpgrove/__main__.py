"""`python -m snpgrove`."""

from snpgrove.cli import main

main(prog_name="snpgrove")
