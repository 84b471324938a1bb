"""The benchmark's figures as Markdown and as a chart."""


def steps(name, result):
    return f"{name}: " + ", ".join(
        f"{step} {figures['seconds']:.2f} s"
        + (f" {figures['megabytes']:.0f} MB" if figures.get("megabytes") else "")
        for step, figures in result.items()
    )


def seconds(result, *steps):
    return sum(result[step]["seconds"] for step in steps)


def memory(result, *steps):
    return max(result[step]["megabytes"] for step in steps) - result["empty"]["megabytes"]


def ratios(results):
    lines = [
        "| Table | Extract | Clean | Faster than the lab's way | Extract, faster than dlt "
        "| Extract, over `mysql --quick` | Memory | The lab's memory |",
        "|---" * 8 + "|",
    ]
    for name, result in results.items():
        extract, both = seconds(result, "extract"), seconds(result, "extract", "clean")
        lab, alone = "lab_extract" in result, "empty" in result
        cells = [
            name,
            f"{extract:.2f} s",
            f"{both - extract:.2f} s",
            f"{seconds(result, 'lab_extract', 'lab_clean') / both:.1f}x" if lab else "",
            f"{seconds(result, 'dlt_extract') / extract:.1f}x" if lab and alone else "",
            f"{extract / seconds(result, 'mysql'):.2f}x" if alone else "",
            f"{memory(result, 'extract', 'clean'):.0f} MB" if alone else "",
            f"{memory(result, 'lab_extract', 'lab_clean'):.0f} MB" if lab and alone else "",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    if {"orders", "large"} <= set(results):
        time, space = (
            measure(results["large"], "extract", "clean") / measure(results["orders"], "extract", "clean")
            for measure in (seconds, memory)
        )
        lines.append(f"\nTen times the rows take {time:.1f}x the time and {space:.2f}x the memory.")
    return "\n" + "\n".join(lines)


def chart(result):
    bars = {
        "The lab's way": ["lab_extract", "lab_clean"],
        "mwaa-lab": ["extract", "clean"],
        "dlt with connectorx": ["dlt_extract"],
        "mysql --quick": ["mysql"],
    }
    colours = {"extract": "#b5651d", "clean": "#7d8896"}
    scale = 460 / seconds(result, "lab_extract", "lab_clean")
    shapes = ['<text x="12" y="24" font-weight="bold">Seconds for 3 million rows</text>']
    for position, (step, colour) in enumerate(colours.items()):
        shapes.append(
            f'<text x="{500 + 60 * position}" y="24" fill="{colour}" font-weight="bold">{step}</text>'
        )
    for row, (label, parts) in enumerate(bars.items()):
        x, y = 160, 42 + 32 * row
        shapes.append(f'<text x="{x - 8}" y="{y + 16}" text-anchor="end">{label}</text>')
        for part, colour in zip(parts, colours.values(), strict=False):
            width = seconds(result, part) * scale
            shapes.append(f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="22" fill="{colour}"/>')
            x += width
        shapes.append(f'<text x="{x + 6:.1f}" y="{y + 16}">{seconds(result, *parts):.1f}</text>')
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" width="680" height="176"',
            '  font-family="sans-serif" font-size="13">',
            '<rect width="680" height="176" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
