"""Labelled data sets: readers for each source, and the one prepared form that training and evaluation use."""
