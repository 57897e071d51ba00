"""A large file's content in pieces, which workers read and decompress for themselves."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Generic, TypeVar

from isal import isal_zlib

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_line_length
from snpgrove.files.reading import OPENERS, open_bytes, reading

Parsed = TypeVar("Parsed")

SPAN_BYTES = 4 << 20  # decompressed
TASK_BYTES = 8 * SPAN_BYTES
# A gzip header whose one extra field is BGZF's, which gives the block's length less one.
BGZF_HEADER = struct.Struct("<4s6x6sH")
BGZF_MARKS = (b"\x1f\x8b\x08\x04", b"\x06\x00BC\x02\x00")
BGZF_CONTENT = 1 << 16  # the most in a block
GZIP_WINDOW = 31


@dataclass(frozen=True)
class Span:
    """Bytes of a file between the first and last of `bounds`; in BGZF, a block between each two."""

    path: Path
    bounds: tuple[int, ...]
    is_bgzf: bool

    def read(self) -> bytes:
        with reading(self.path), self.path.open("rb") as file:
            file.seek(self.bounds[0])
            blocks = (file.read(stop - start) for start, stop in pairwise(self.bounds))
            if self.is_bgzf:
                blocks = (
                    isal_zlib.decompress(block, GZIP_WINDOW, BGZF_CONTENT) for block in blocks
                )
            return b"".join(blocks)


@dataclass(frozen=True)
class Lines:
    """Whole lines within a larger text, which is not copied."""

    text: bytes
    start: int
    stop: int  # just past a line feed
    is_unended: bool = False  # the file's last line, whose line feed the file lacks

    def bounds(self) -> Iterator[tuple[int, int]]:
        """Where each line starts and stops, without its line break. Empty lines are left out."""
        start = self.start
        while start < self.stop:
            feed = self.text.index(b"\n", start)
            stop = feed - (self.text[feed - 1 : feed] == b"\r")
            if stop > start:
                yield start, stop
            start = feed + 1


@dataclass(frozen=True)
class _Piece(Generic[Parsed]):
    """A span's whole lines, parsed, between the parts of lines that it shares with others."""

    head: bytes
    parsed: list[Parsed]
    tail: bytes | None  # None if no line ends in the span


def map_content(
    path: Path, function: Callable[[bytes], Parsed], runner: Runner
) -> Iterator[Parsed]:
    """The function of each consecutive piece; in parallel where the file allows seeking."""
    spans = _spans(path)
    if spans is None:
        with open_bytes(path) as file:
            yield from map(function, iter(partial(file.read, SPAN_BYTES), b""))
    else:
        label = f"Reading {path.name}"
        yield from runner.map(_apply, function, spans, label=label, task_bytes=TASK_BYTES)


def map_lines(
    path: Path, parse: Callable[[Lines], Parsed], runner: Runner, *, skip: int = 0
) -> Iterator[Parsed]:
    """`parse` of each run of lines, in order. `skip` is 1 to leave out the first line."""
    partial_line: list[bytes] = []
    for piece in map_content(path, partial(_parse_piece, parse), runner):
        partial_line.append(piece.head)
        check_line_length(path, sum(map(len, partial_line)))
        if piece.tail is not None:
            if not skip:
                yield _parse_joined(parse, partial_line)
            yield from piece.parsed
            partial_line, skip = [piece.tail], 0
    if not skip:
        yield _parse_joined(parse, partial_line, is_unended=True)


def _apply(function: Callable[[bytes], Parsed], span: Span) -> Parsed:
    return function(span.read())


def _parse_piece(parse: Callable[[Lines], Parsed], text: bytes) -> _Piece[Parsed]:
    first, last = text.find(b"\n"), text.rfind(b"\n")
    if first < 0:
        return _Piece(text, [], None)
    return _Piece(text[:first], [parse(Lines(text, first + 1, last + 1))], text[last + 1 :])


def _parse_joined(
    parse: Callable[[Lines], Parsed], parts: list[bytes], is_unended: bool = False
) -> Parsed:
    line = b"".join([*parts, b"\n"])
    return parse(Lines(line, 0, len(line), is_unended))


def _spans(path: Path) -> list[Span] | None:
    """None for a compressed stream, which can only be read from its start."""
    with reading(path):
        size, blocks = path.stat().st_size, _bgzf_bounds(path)
    if blocks:
        step = max(1, SPAN_BYTES // BGZF_CONTENT)
        starts = range(0, len(blocks) - 1, step)
        return [Span(path.absolute(), tuple(blocks[at : at + step + 1]), True) for at in starts]
    if path.suffix.lower() in OPENERS:
        return None
    starts = range(0, size, SPAN_BYTES)
    return [Span(path.absolute(), (at, at + SPAN_BYTES), False) for at in starts]


def _bgzf_bounds(path: Path) -> list[int]:
    """Where blocks start and end, found without an index. Empty if the file is not BGZF."""
    bounds = [0]
    with path.open("rb", buffering=0) as file:
        while len(header := file.read(BGZF_HEADER.size)) == BGZF_HEADER.size:
            *marks, length = BGZF_HEADER.unpack(header)
            if tuple(marks) != BGZF_MARKS:
                break
            bounds.append(file.seek(bounds[-1] + length + 1))
        if len(bounds) == 1:
            return []
        # The last block is empty, and says so in its last four bytes.
        file.seek(bounds[-1] - 4)
        if file.read(5) != bytes(4):
            raise InputError(
                f"{path} is truncated or damaged: its blocks do not end with bgzip's end-of-file "
                "marker. Copy or compress it again."
            )
    return bounds
