"""Where the image model's weights come from: a folder, the local cache, or the hub."""

import logging
import shutil
from pathlib import Path

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"

_CURE = (
    "Run `fs-pcseg download` once with a network, or "
    "`fs-pcseg download --to FOLDER` elsewhere and pass that folder as `image_model`"
)

_log = logging.getLogger(__name__)


class ImageModelError(OSError):
    """A cloud has colour, and the image model that colour needs is not available."""


def find_image_model(folder: Path | None = None, download: bool = True) -> Path:
    """Return the path of the weights in `folder` or, without a folder, in the hub's local cache.

    Weights that are not cached are downloaded. With `download=False` the network is never used.
    """
    if folder is not None:
        if not (folder / FILE).is_file():
            raise ImageModelError(f"{folder} has no {FILE}; `fs-pcseg download --to FOLDER` fills such a folder")
        return folder / FILE
    if cached := _cached():
        return cached
    if not download:
        raise ImageModelError(f"clouds with colour need {REPOSITORY}, which is not cached. {_CURE}")
    from huggingface_hub import hf_hub_download

    _log.warning("downloading %s (88 MB), which clouds with colour need", REPOSITORY)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # the hub's client raises its transport's errors, which differ between releases
        raise ImageModelError(
            f"clouds with colour need {REPOSITORY}, which is not cached and could not be downloaded "
            f"({type(error).__name__}). {_CURE}"
        ) from error


def has_image_model(folder: Path | None = None) -> bool:
    """Return whether the weights can be loaded with no network. Raises if `folder` is given and lacks them."""
    return bool(find_image_model(folder) if folder else _cached())


def missing_image_model(folder: Path | None = None) -> str:
    """Return why the weights cannot be loaded with no network, and the cure. It is empty if they can be."""
    try:
        find_image_model(folder, download=False)
    except ImageModelError as error:
        return str(error)
    return ""


def _cached() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return Path(found) if isinstance(found, str) else None


def copy_image_model(folder: Path) -> Path:
    """Fill a folder that can be carried to a robot with no network."""
    source = find_image_model()
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(source, folder / f"{FILE}.partial")).replace(folder / FILE)
