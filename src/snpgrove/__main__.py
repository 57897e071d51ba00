"""`python -m snpgrove`."""

from snpgrove.commands.cli import main

main(prog_name="snpgrove")
