"""Compiles and runs the programs in the README and docs/, page by page, in one folder a page.

usage: test_docs.py SOURCE_DIR BUILD_DIR CC [FC]
A `text` block right after a program is its output.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

source, build = Path(sys.argv[1]), Path(sys.argv[2])
library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lnnblas", "-lm"]
compilers = {
    "c": [sys.argv[3], "-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{source}/include", "main.c"]
}
if len(sys.argv) > 4:
    compilers["fortran"] = [
        sys.argv[4],
        f"-I{build}/fortran",
        "main.f90",
        f"{build}/libnnblas_fortran.a",
    ]

BLOCK = re.compile(r"```(c|fortran)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
count = 0
for page in [source / "README.md", *sorted(source.glob("docs/*.md"))]:
    with tempfile.TemporaryDirectory() as folder:
        for language, code, expected in BLOCK.findall(page.read_text()):
            if language not in compilers or not re.search(
                r"^(int main\(void|program )", code, re.M
            ):
                continue
            Path(folder, "main.c" if language == "c" else "main.f90").write_text(code)
            subprocess.run([*compilers[language], *library], cwd=folder, check=True)
            output = subprocess.check_output(["./a.out"], cwd=folder, text=True)
            assert not expected or output == expected, (
                f"{page.name} shows\n{expected}but gets\n{output}"
            )
            count += 1
print(f"{count} programs ran")
assert count >= 3
