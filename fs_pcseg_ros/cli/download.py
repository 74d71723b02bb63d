"""`fs-pcseg download`."""

import argparse

from ..models.hub import copy_image_model, find_image_model


def main(options: argparse.Namespace) -> None:
    print(f"The image model is at {copy_image_model(options.to) if options.to else find_image_model()}")
