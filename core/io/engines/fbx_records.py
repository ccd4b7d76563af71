"""Binary FBX as a tree of records, whose values stay as they were written unless they are asked for."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_START = 27  # the magic text, then the version
_SCALARS = {b"Y": "<h", b"C": "<?", b"B": "<?", b"Z": "<b", b"I": "<i", b"F": "<f", b"D": "<d", b"L": "<q"}
_ARRAYS = {"float32": b"f", "int32": b"i", "int64": b"l"}
_END_MAGIC = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")


def encoded(value: Any) -> bytes:
    """Python's `int` is FBX's 32 bits, and NumPy's `int64` its 64."""
    if isinstance(value, np.ndarray):
        packed = zlib.compress(value.tobytes(), 1)
        return _ARRAYS[value.dtype.name] + struct.pack("<III", len(value), 1, len(packed)) + packed
    if isinstance(value, str | bytes):
        text = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
        return (b"S" if isinstance(value, str) else b"R") + struct.pack("<I", len(text)) + text
    kind = b"L" if isinstance(value, np.int64) else b"I" if isinstance(value, int) else b"D"
    return kind + struct.pack(_SCALARS[kind], value)


@dataclass
class FbxRecord:
    name: str
    raw: list[bytes]
    children: list[FbxRecord] = field(default_factory=list)
    is_block: bool = False
    """Whether it ends with an empty record even if it has no children."""

    @classmethod
    def of(cls, name: str, *values: Any, children: list[FbxRecord] | None = None) -> FbxRecord:
        return cls(name, [*map(encoded, values)], children or [], children is not None)

    def __getitem__(self, place: int) -> Any:
        """A number or a text."""
        kind, data = self.raw[place][:1], self.raw[place][1:]
        return (
            struct.unpack(_SCALARS[kind], data)[0] if kind in _SCALARS else data[4:].decode("utf-8", "surrogateescape")
        )

    def all(self, name: str) -> list[FbxRecord]:
        return [child for child in self.children if child.name == name]

    def first(self, name: str) -> FbxRecord:
        """The child of that name, which is added if there is none."""
        if not (found := self.all(name)):
            self.children.append(FbxRecord(name, []))
        return found[0] if found else self.children[-1]

    def properties(self) -> dict[str, list[Any]]:
        rows = [row for table in self.all("Properties70") for row in table.children]
        return {row[0]: [row[place] for place in range(4, len(row.raw))] for row in rows}

    def set_property(self, *values: Any) -> None:
        """Its name, three words for its type, and its values."""
        table = self.first("Properties70")
        table.children = [row for row in table.children if row[0] != values[0]] + [FbxRecord.of("P", *values)]


@dataclass
class FbxFile:
    start: bytes
    root: FbxRecord
    stamp: bytes
    """What follows the records, which the FBX SDK checks against the file's time of creation."""

    @property
    def version(self) -> int:
        return struct.unpack_from("<I", self.start, _START - 4)[0]

    @property
    def _header(self) -> struct.Struct:
        return struct.Struct("<QQQB" if self.version >= 7500 else "<IIIB")

    @classmethod
    def parse(cls, content: bytes) -> FbxFile:
        file = cls(content[:_START], FbxRecord("", []), b"")
        end = file._read_children(content, _START, len(content), file.root)
        file.stamp = content[end : end + 16]
        return file

    def _read_children(self, content: bytes, at: int, end: int, parent: FbxRecord) -> int:
        header = self._header
        while at < end:
            stop, count, _, name_length = header.unpack_from(content, at)
            at += header.size + name_length
            if not stop:
                parent.is_block = True
                break
            parent.children.append(record := FbxRecord(content[at - name_length : at].decode("latin-1"), []))
            for _ in range(count):
                if (kind := content[at : at + 1]) in _SCALARS:
                    size = struct.calcsize(_SCALARS[kind])
                else:
                    skipped = 0 if kind in b"SR" else 8
                    size = skipped + 4 + struct.unpack_from("<I", content, at + 1 + skipped)[0]
                record.raw.append(content[at : (at := at + 1 + size)])
            at = self._read_children(content, at, stop, record)
        return at

    def to_bytes(self) -> bytes:
        content, header = bytearray(self.start), self._header

        def write_children(parent: FbxRecord) -> None:
            for record in parent.children:
                at, name = len(content), record.name.encode("latin-1")
                content.extend(bytes(header.size) + name + b"".join(record.raw))
                write_children(record)
                header.pack_into(content, at, len(content), len(record.raw), sum(map(len, record.raw)), len(name))
            content.extend(bytes(header.size * bool(parent.children or parent.is_block)))

        write_children(self.root)
        content += self.stamp
        return bytes(content) + bytes(16 - len(content) % 16 + 4) + self.start[-4:] + bytes(120) + _END_MAGIC
