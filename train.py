"""The same as `centernet train`."""

from centernet.cli import main

if __name__ == "__main__":
    raise SystemExit(main(command="train", program="python train.py"))
