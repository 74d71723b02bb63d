"""Point clouds from the depth images, colour images and calibration in a recording."""
