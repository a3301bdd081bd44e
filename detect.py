"""The same as `centernet detect`."""

from centernet.cli import main

if __name__ == "__main__":
    raise SystemExit(main(command="detect", program="python detect.py"))
