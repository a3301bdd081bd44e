"""Putting models and results files through the evaluation, on images that it is fair to grade them on."""
