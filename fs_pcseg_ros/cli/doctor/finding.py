"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "FAULT"]
    text: str
    cure: str = ""

    def __str__(self) -> str:
        line = f"  {self.level:9}{' '.join(self.text.split())}"
        return f"{line}\n  {'':9}Cure: {self.cure}" if self.cure else line


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, cure: str) -> Finding:
    """Report something that slows the package down, or that matters only to some uses of it."""
    return Finding("warning", text, cure)


def fault(text: str, cure: str = "") -> Finding:
    return Finding("FAULT", text, cure)
