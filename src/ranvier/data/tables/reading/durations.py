"""Parquet stores a length of time as a bare integer. Its unit is only in the Arrow schema that the writer attaches."""

import base64
import struct

# From Arrow's Message.fbs and Schema.fbs.
_MESSAGE_AT = 8
_HEADER, _FIELDS, _KIND, _TYPE, _UNIT = 2, 1, 2, 3, 0  # each one's slot in its table
_DURATION, _MILLISECONDS = 18, 1


def ticks_per_second(encoded_schema: bytes) -> dict[int, int]:
    """By the column's position from 1. A schema that cannot be read shows no lengths of time."""

    def number(kind: str, at: int) -> int:
        return int(struct.unpack_from(f"<{kind}", schema, at)[0])

    def follow(at: int) -> int:
        return at + number("I", at)

    def slot(table: int, index: int) -> int:
        """Where a FlatBuffers table keeps a value, or 0 if that has its default."""
        slots, at = table - number("i", table), 4 + 2 * index
        offset = number("H", slots + at) if at < number("H", slots) else 0
        return offset and table + offset

    ticks = {}
    try:
        schema = base64.b64decode(encoded_schema)
        fields = follow(slot(follow(slot(follow(_MESSAGE_AT), _HEADER)), _FIELDS))
        for position in range(1, number("I", fields) + 1):
            field = follow(fields + 4 * position)
            if number("B", slot(field, _KIND)) == _DURATION:
                unit = slot(follow(slot(field, _TYPE)), _UNIT)
                ticks[position] = (1, 10**3, 10**6, 10**9)[number("H", unit) if unit else _MILLISECONDS]
    except (ValueError, IndexError, struct.error):
        return {}
    return ticks
