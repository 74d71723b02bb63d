"""`fs-pcseg doctor` checks an installation, and prints a report that can be pasted into a bug report.

It downloads nothing, starts no node, and changes no example. Its checks import torch only when they run, so that it can
report a torch that does not load.
"""

import argparse
import traceback
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from ...errors import InputError
from .finding import Finding, fault

# Each title's check is the function of this name, in this module of the package.
_CHECKS = {
    "Versions": ("installation", "versions"),
    "Device": ("installation", "device"),
    "Image model": ("installation", "image_model"),
    "Store": ("installation", "store"),
    "ROS": ("middleware", "ros"),
    "DDS": ("middleware", "dds"),
    "Optimised paths": ("arithmetic", "optimised_paths"),
    "Time of a 640x480 frame": ("arithmetic", "frame_time"),
}


def main(options: argparse.Namespace) -> None:
    levels = []
    for title, check in _CHECKS.items():
        print(title, flush=True)
        for finding in _run_check(*check, options):
            print(finding, flush=True)
            levels.append(finding.level)
    if faults := levels.count("FAULT"):
        raise InputError(f"the doctor found {faults} {'fault' if faults == 1 else 'faults'}")
    print("No fault was found.")


def _run_check(module: str, name: str, options: argparse.Namespace) -> Iterator[Finding]:
    """A check that fails is a finding too, and the other checks still run."""
    try:
        yield from getattr(import_module(f".{module}", __name__), name)(options)
    except (InputError, OSError) as error:  # These name their own cures.
        yield fault(str(error))
    except ImportError as error:
        yield fault(f"A library does not load: {error}", "Install the package again, as docs/install.md describes.")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {error}"
        yield fault(cause, "This is unexpected. Please send this report with a bug report.")
