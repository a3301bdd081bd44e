"""`python -m grader` is the same as `centernet grade`."""
