"""Runs a page's Python blocks, which come as JSON on stdin. For each, writes what it prints and what its lines return.

This is a script, as the Python that runs it may hold another release of fairmark.
"""

import ast
import contextlib
import io
import json
import sys


def run(block, names):
    returned = []
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for statement in ast.parse(block).body:
            if not isinstance(statement, ast.Expr):
                exec(compile(ast.Module([statement], []), "example", "exec"), names)
            elif (value := eval(ast.unparse(statement), names)) is not None:
                if hasattr(value, "write_csv"):
                    returned.append(("table", value.write_csv()))
                else:
                    returned.append(("prose", value) if isinstance(value, str) else ("text", repr(value)))
    return {"printed": printed.getvalue(), "returned": returned}


if __name__ == "__main__":
    shared = {"__name__": "example"}
    json.dump([run(block, shared) for block in json.load(sys.stdin)], sys.stdout)
