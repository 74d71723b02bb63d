"""Teaching from what people already have. Each source becomes ordinary examples, through `Segmenter.teach`."""

from .labelled import teach_all
from .mesh import teach_mesh
from .photo import teach_photo

__all__ = ["teach_all", "teach_mesh", "teach_photo"]
