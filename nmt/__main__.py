import sys

from nmt.cli.main import run_process

if __name__ == "__main__":
    sys.exit(run_process())
