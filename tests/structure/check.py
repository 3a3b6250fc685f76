#!/usr/bin/env python3
"""Checks the rules of the source tree that the compiler cannot see, and prints each violation.

It relies on the project's clang-format style, in which namespace-scope declarations start in column 0.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PRODUCT_DIRECTORIES = ("app", "compute", "python", "widgets")
SOURCE_SUFFIXES = {".h", ".cpp", ".cu", ".cuh"}
BACKEND_DIRECTORIES = ("compute/backend/cpu/", "compute/backend/cuda/")

NAMESPACE_START = re.compile(r"namespace ?([\w:]*) \{$")
TYPE_DEFINITION = re.compile(
    r"(?:class|struct|union|enum class|enum) (?:alignas\(\w+\) )?([\w:]+)(?: final)?(?: :.*| \{.*)$"
)


def list_external_types(text):
    """Yields the qualified name of each namespace-scope type that `text` defines outside an unnamed namespace."""
    namespaces = []
    for line in text.splitlines():
        if start := NAMESPACE_START.match(line):
            namespaces.append(start[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (definition := TYPE_DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, definition[1]])


def find_odr_violations(sources):
    paths_by_type = defaultdict(set)
    for path, text in sources.items():
        for name in list_external_types(text):
            paths_by_type[name].add(path)
    return [
        f"{name} is defined in {' and '.join(sorted(paths))}; rename one or move it to an unnamed namespace"
        for name, paths in paths_by_type.items()
        if len(paths) > 1
    ]


def find_backend_includes(sources):
    return [
        f"{path} includes {header}, which is private to its back end"
        for path, text in sources.items()
        for header in re.findall(r'#include "([^"]+)"', text)
        for directory in BACKEND_DIRECTORIES
        if header.startswith(directory) and not path.startswith(directory)
    ]


def main():
    sources = {
        path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
        for directory in PRODUCT_DIRECTORIES
        for path in sorted((ROOT / directory).rglob("*"))
        if path.suffix in SOURCE_SUFFIXES
    }
    violations = find_odr_violations(sources) + find_backend_includes(sources)
    for violation in violations:
        print(violation, file=sys.stderr)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
