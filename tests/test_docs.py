"""Runs the programs in the README and docs/, and the recipes' commands, in one folder a page.

usage: test_docs.py SOURCE_DIR BUILD_DIR [CC [FC]]
FC is empty in a build without Fortran.
A `text` block right after a block is its output. With compilers it runs the sections that have no
Python, and without them the others.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

source, build = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lnnblas", "-lm"]
compilers = {}
if len(sys.argv) > 3:
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror"]
    compilers["c"] = [sys.argv[3], *strict, f"-I{source}/include", "main.c"]
if len(sys.argv) > 4 and sys.argv[4]:
    module = [f"-I{build}/fortran", "main.f90", f"{build}/libnnblas_fortran.a"]
    compilers["fortran"] = [sys.argv[4], *module]
interpreters = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}
os.environ["PATH"] = f"{build}/cli:{os.environ['PATH']}"
BLOCK = re.compile(r"```(c|fortran|sh|python)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def command_for(page, language, code):
    if language in compilers and re.search(r"^(int main\(void|program )", code, re.M):
        Path("main.c" if language == "c" else "main.f90").write_text(code)
        subprocess.run([*compilers[language], *library], check=True)
        return ["./a.out"]
    is_recipe = page.name == "recipes.md" and (build / "cli/nnblas").exists()
    if language in interpreters and (is_recipe or code.startswith("import ")):
        return [*interpreters[language], code]
    return None


count = 0
for page in [source / "README.md", *sorted(source.glob("docs/*.md"))]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for section in page.read_text().split("\n## "):
            if ("```python" in section) == bool(compilers):
                continue
            for language, code, expected in BLOCK.findall(section):
                if command := command_for(page, language, code):
                    output = subprocess.check_output(command, text=True)
                    assert not expected or output == expected, (
                        f"{page.name} shows\n{expected}but gets\n{output}"
                    )
                    count += 1
print(f"{count} programs ran")
assert count >= 3
