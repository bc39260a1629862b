"""The throughput rows as a bar chart in SVG."""

from xml.sax.saxutils import escape

_WIDTH, _LABELS, _BARS, _ROW, _TOP = 820, 250, 440, 40, 56
_OURS, _THEIRS = "#0b6bcb", "#9aa5b1"


def chart(rows, peer):
    """`rows` maps each title to our figure and the peer's."""
    height = _TOP + _ROW * len(rows) + 8
    scale = _BARS / max(max(figures) for figures in rows.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2933">',
        f"<title>Queries per CPU second: netsteward and {peer}</title>",
        f'<rect width="{_WIDTH}" height="{height}" fill="#fff"/>',
        '<text x="12" y="30" font-size="15" font-weight="600">Queries per CPU second</text>',
    ]
    for x, colour, name in ((_LABELS, _OURS, "netsteward"), (_LABELS + 120, _THEIRS, peer)):
        parts.append(f'<rect x="{x}" y="19" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 18}" y="30">{name}</text>')
    for position, (title, (ours, theirs)) in enumerate(rows.items()):
        y = _TOP + _ROW * position
        parts.append(
            f'<text x="{_LABELS - 10}" y="{y + 19}" text-anchor="end">{escape(title)}</text>'
        )
        for top, value, colour, note in (
            (y, ours, _OURS, f" ({ours / theirs:.1f}x)"),
            (y + 15, theirs, _THEIRS, ""),
        ):
            length = round(value * scale)
            parts.append(
                f'<rect x="{_LABELS}" y="{top}" width="{length}" height="14" fill="{colour}"/>'
            )
            parts.append(
                f'<text x="{_LABELS + length + 6}" y="{top + 12}">{value:,.0f}{note}</text>'
            )
    return "\n".join([*parts, "</svg>", ""])
