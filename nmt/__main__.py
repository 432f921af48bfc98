import sys

if __name__ == "__main__":
    # Under `runpy.run_module`, the process and its exit status are another program's.
    if vars(sys.modules["__main__"]) is globals():
        from nmt.cli.process import run_process

        sys.exit(run_process())
    from nmt.cli.main import main

    sys.exit(main())
