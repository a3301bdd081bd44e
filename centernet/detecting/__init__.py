"""The work of `detect.py`: sources through a predictor to results, pictures and counts."""
