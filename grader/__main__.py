from centernet.cli import main

if __name__ == "__main__":
    raise SystemExit(main(command="grade", program="python -m grader"))
