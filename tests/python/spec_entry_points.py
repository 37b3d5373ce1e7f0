"""Checks a JPEG's table of entry points by walking its scan. Written from spec.md, and shares nothing with the C++."""

import math


def read_header(jpeg):
    """Returns the MCU grid, each component's (blocks, DC code, AC code), the restart interval and the scan's offset."""
    codes, restart_interval, at = {}, 0, 2
    while True:
        while jpeg[at] != 0xFF or jpeg[at + 1] in (0x00, 0xFF):
            at += 1
        marker, length = jpeg[at + 1], int.from_bytes(jpeg[at + 2 : at + 4], "big")
        body, at = jpeg[at + 4 : at + 2 + length], at + 2 + length
        if marker in (0xC0, 0xC1):
            assert body[0] == 8
            height, width = int.from_bytes(body[1:3], "big"), int.from_bytes(body[3:5], "big")
            h, v = divmod(body[7], 16) if body[5] == 3 else (1, 1)
        elif marker == 0xC4:
            while body:
                symbols, code, table = iter(body[17:]), 0, {}
                for bits, count in enumerate(body[1:17], start=1):
                    table.update({format(code + i, f"0{bits}b"): next(symbols) for i in range(count)})
                    code = 2 * (code + count)
                codes[body[0]], body = table, body[17 + len(table) :]
        elif marker == 0xDD:
            restart_interval = int.from_bytes(body, "big")
        elif marker == 0xDA:
            selectors = body[2 : 2 + 2 * body[0] : 2]
            components = [(1 if i else h * v, codes[s >> 4], codes[16 + s % 16]) for i, s in enumerate(selectors)]
            return math.ceil(width / (8 * h)), math.ceil(height / (8 * v)), components, restart_interval, at


class Scan:
    def __init__(self, data):
        self.data, self.byte, self.bit = data, 0, 0

    def next_byte(self):
        self.byte, self.bit = self.byte + (2 if self.data[self.byte] == 0xFF else 1), 0

    def read_bit(self):
        bit = "01"[self.data[self.byte] >> (7 - self.bit) & 1]
        self.bit += 1
        if self.bit == 8:
            self.next_byte()
        return bit

    def read_symbol(self, table):
        code = ""
        while code not in table:
            assert len(code) < 16, "a bad Huffman code"
            code += self.read_bit()
        return table[code]

    def read_value(self, size):
        bits = "".join(self.read_bit() for _ in range(size)) or "0"
        return int(bits, 2) - (2**size - 1 if bits[0] == "0" else 0)

    def read_block(self, dc, ac):
        """Returns the DC difference."""
        difference, k = self.read_value(self.read_symbol(dc)), 1
        while k < 64 and (symbol := self.read_symbol(ac)):
            self.read_value(symbol % 16)
            k += symbol // 16 + 1
        assert k <= 64
        return difference

    def restart(self, number):
        self.byte, self.bit = self.data.index(bytes([0xFF, 0xD0 + number % 8]), self.byte) + 2, 0


def read_table(table, columns, rows, components):
    """Returns {(row, column): [position, predictor, ...]}."""
    spacing, widths = int.from_bytes(table[:2], "little"), table[2 : 3 + components]
    assert spacing >= 1 and widths[0] <= 32 and max(widths[1:]) <= 16
    places = [(row, column) for row in range(rows) for column in range(0, columns, spacing)]
    assert len(table) == 3 + components + math.ceil((len(places) - 1) * sum(widths) / 8)
    string, entries = int.from_bytes(table[3 + components :], "little"), {places[0]: [0] * len(widths)}
    for place in places[1:]:
        entries[place] = []
        for field, width in enumerate(widths):
            string, value = divmod(string, 2**width)
            entries[place].append(value - 2**width if field > 0 and 2 * value >= 2**width else value)
    assert string == 0
    return entries


def check_entry_points(jpeg: bytes, table: bytes) -> None:
    columns, rows, components, restart_interval, scan_offset = read_header(jpeg)
    entries = read_table(table, columns, rows, len(components))
    scan, predictors = Scan(jpeg[scan_offset:]), [0] * len(components)
    for mcu in range(rows * columns):
        if restart_interval and mcu and mcu % restart_interval == 0:
            scan.restart(mcu // restart_interval - 1)
            predictors = [0] * len(components)
        place = divmod(mcu, columns)
        if place in entries:
            assert entries[place] == [8 * scan.byte + scan.bit, *predictors], f"the entry of MCU {place} is wrong"
        for i, (blocks, dc, ac) in enumerate(components):
            predictors[i] += sum(scan.read_block(dc, ac) for _ in range(blocks))
