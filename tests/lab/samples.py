"""File contents that the staged losses start from."""

import random

WORDS = "cart order price stock refund coupon invoice parcel basket ledger".split()


def module(name: str, functions: int = 4) -> str:
    """Plausible JavaScript in which `step(N)` and `{name}N` each occur once."""
    pick = random.Random(name).choice
    return (
        "".join(
            f"export function {name}{n}({pick(WORDS)}) {{\n\tconst total = step({n});\n\treturn total + '{pick(WORDS)} é';\n}}\n\n"
            for n in range(functions)
        )
        + f"// end of {name}\n"
    )


def base(**more: str) -> dict[str, bytes]:
    files = {"README.md": "# Shop\n\nA small shop.\n", ".gitignore": "*.log\n"}
    return {path: text.encode() for path, text in (files | {f"src/{k}.js": v for k, v in more.items()}).items()}
