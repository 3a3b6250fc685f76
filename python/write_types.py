"""write_types.py PACKAGE: writes the built engine's stub, and the types of the parameters from its table."""

import importlib
import sys
import textwrap
from pathlib import Path

from nanobind.stubgen import StubGen

TYPES = {
    "Flag": "bool",
    "Integer": "int",
    "Number": "float",
    "Text": "object",
    "Interval": "Sequence[float]",
    "Threshold": "float | str",
}

package = Path(sys.argv[1])
sys.path.insert(0, str(package))
engine = importlib.import_module("_engine")

stub = StubGen(engine)
stub.put(engine)
(package / "_engine.pyi").write_text('# mypy: disable-error-code="type-arg"\n' + stub.get())

lines = [
    '"""The keyword parameters of each analysis. Written from the engine\'s table."""',
    "",
    "from collections.abc import Sequence",
    "from typing import Literal, TypedDict",
]
for name, analysis in engine.Analysis.__members__.items():
    lines += ["", "", f"class {name}(TypedDict, total=False):"]
    for parameter in engine.parameters_of(analysis):
        choices = [int(choice) if choice.isdigit() else choice for choice in parameter.choices]
        kind = f"Literal{choices}" if choices else TYPES[parameter.type.name]
        lines.append(f"    {parameter.keyword}: {kind} | None")
        lines += textwrap.wrap(f'"""{parameter.help}"""', 120, initial_indent="    ", subsequent_indent="    ")
(package / "parameters.py").write_text("\n".join(lines) + "\n")
