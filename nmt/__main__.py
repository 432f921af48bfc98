import sys

from nmt.cli.main import main, run_process

if __name__ == "__main__":
    # Under `runpy.run_module`, the process and its exit status are another program's.
    is_own_process = vars(sys.modules["__main__"]) is globals()
    sys.exit(run_process() if is_own_process else main())
