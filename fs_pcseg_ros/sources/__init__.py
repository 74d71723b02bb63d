"""Teaching from what people already have. Each source becomes ordinary examples, through `Segmenter.teach`."""

from .labelled import teach_all

__all__ = ["teach_all"]
