#!/usr/bin/env bash
# The rules of docs/architecture.md that a compiler does not check.
# usage: check_structure.sh BUILD_DIR, after a build
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

# refuse RULE: fails if there is any input.
refuse() {
    if grep .; then
        say "$1"
        exit 1
    fi
}

# "caller callee" for each pair of object files in which one uses a name that the other defines.
calls() {
    nm -A -g "$@" | awk '{ sub(/:.*/, "", $1) }
        $(NF - 1) == "U" { uses[$1, $NF]; next }
        { home[$NF] = $1 }
        END { for (pair in uses) { split(pair, p, SUBSEP); if (p[2] in home) print p[1], home[p[2]] } }'
}

allowed=""
for folder in shared base simd blas net data objective solvers uncertainty fit learn io; do
    allowed+="${allowed:+|}$folder"
    { grep -n '#include "' "lib/$folder"/* | grep -vE "#include \"($allowed)/" || true; } |
        refuse "lib/$folder may include only $allowed"
done
{ grep -rnE '#include <(cblas|lapacke|mkl)' lib cli | grep -v '^lib/blas/' || true; } |
    refuse "only lib/blas may include CBLAS or LAPACKE"
{ grep -rnE "#include \"(${allowed#shared|})/" cli || true; } | refuse "cli/ may include only lib/shared"
{ grep -rnE '(->|\.)layout\b' lib | grep -v '^lib/net/layer' || true; } |
    refuse "only lib/net/layer* may know how a layer's weights lie"
for part in lib cli; do
    mapfile -t objects < <(git ls-files --cached --others --exclude-standard "$part/*.c" |
        while read -r file; do find "$1/$part" -path "*.dir/${file#"$part"/}.o"; done)
    calls "${objects[@]}" | tsort >/dev/null || refuse "files of $part/ call each other" <<<"see the loop above"
    # A module is a source file with its header.
    find "$part" -name '*.c' | sed 'p; s/c$/h/' | { xargs grep -Hso '^#include "[^"]*"' || true; } |
        sed -E 's|^[a-z]+/(.*)\.[ch]:#include "(.*)\.h"|\1 \2|' |
        tsort >/dev/null || refuse "modules of $part/ include each other" <<<"see the loop above"
done
