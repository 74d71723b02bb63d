"""The numbers of a text PCD or PLY file, tidied for parsers that expect one spelling."""

import re
from codecs import BOM_UTF8

_MICROSOFT_NAN = re.compile(rb"-?(1\.#(QNAN|SNAN|IND)0*|nan\(\w+\))")


def tidy_lines(body: bytes) -> list[bytes]:
    """The lines that hold data, with spaces between the numbers and points as decimal marks."""
    body = body.removeprefix(BOM_UTF8).rstrip(b"\0\x1a")
    if b"1.#" in body or b"nan(" in body:
        body = _MICROSOFT_NAN.sub(b"nan", body)
    lines = [line for line in map(bytes.strip, body.splitlines()) if line and not line.startswith((b"#", b"comment"))]
    if lines and (b"," in body or b";" in body):
        # A program that prints in its user's locale writes "1,5 2,25 0,75". Otherwise commas separate the numbers.
        words = lines[0].replace(b";", b" ").split()
        decimal_commas = len(words) >= 3 and not words[0].endswith(b",")
        table = bytes.maketrans(b",;", b". " if decimal_commas else b"  ")
        lines = [line.translate(table) for line in lines]
    return lines
