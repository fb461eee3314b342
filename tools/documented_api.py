"""Prints the breaks of names that a release's user docs show, and fails if CHANGELOG.md does not cover them all.

Usage: python3 tools/documented_api.py OLD-CHECKOUT JAPICMP-REPORT...
tools/check-api runs it.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

CHANGELOG = Path(__file__).resolve().parents[1] / "CHANGELOG.md"


def shown_code(checkout: Path) -> str:
    """The examples, and whatever the README and the docs set as code."""
    pages = "\n".join(page.read_text() for page in [checkout / "README.md", *checkout.glob("docs/**/*.md")])
    examples = [example.read_text() for example in checkout.glob("examples/src/**/*.java")]
    return "\n".join([*re.findall(r"```.*?```|`[^`\n]+`", pages, flags=re.DOTALL), *examples])


def is_broken(element: ElementTree.Element) -> bool:
    changes = element.findall("compatibilityChanges/compatibilityChange")
    return any("false" in (change.get("binaryCompatible"), change.get("sourceCompatible")) for change in changes)


def sealed_types(checkout: Path) -> set[str]:
    sources = "\n".join(source.read_text() for source in checkout.glob("*/src/main/java/**/*.java"))
    return set(re.findall(r"\bsealed (?:interface|class) (\w+)", sources))


def breaks(report: Path, code: str, sealed: set[str]) -> Iterator[str]:
    words = set(re.findall(r"\w+", code))
    # A method is shown by a call, a reference or its name alone, and not by a word of pseudocode.
    methods = {after or before for after, before in re.findall(r"(?:[.`]|::)(\w+)|(\w+)\(", code)}
    for java_type in ElementTree.parse(report).iterfind("classes/class"):
        names = java_type.attrib["fullyQualifiedName"].rpartition(".")[2].split("$")
        name = ".".join(names)
        if not words.issuperset(names) or java_type.get("changeStatus") == "NEW":
            continue
        if is_broken(java_type):
            yield name
            continue
        for member in [*java_type.iterfind("methods/method"), *java_type.iterfind("fields/field")]:
            # A new abstract method breaks those who implement the type, shown or not.
            must_be_implemented = member.get("changeStatus") == "NEW" and name not in sealed
            is_shown = member.attrib["name"] in (methods if member.tag == "method" else words)
            if is_broken(member) and (is_shown or must_be_implemented):
                yield f"{name}.{member.attrib['name']}"
        if f"new {name}(" in code and any(map(is_broken, java_type.iterfind("constructors/constructor"))):
            yield f"new {name}"


if __name__ == "__main__":
    shown = shown_code(Path(sys.argv[1]))
    closed = sealed_types(Path(sys.argv[1]))
    found = sorted({name for report in sys.argv[2:] for name in breaks(Path(report), shown, closed)})
    uncovered = [name for name in found if f"`{name}`" not in CHANGELOG.read_text()]
    for broken in found:
        print(f"{broken}: {'BROKEN, and CHANGELOG.md does not name it' if broken in uncovered else 'see CHANGELOG.md'}")
    sys.exit(1 if uncovered else 0)
