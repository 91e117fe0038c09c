#!/usr/bin/env bash
# Keeps nnblas.f90 in step with nnblas.h. From the header it writes one C and one Fortran program
# that print every constant, each struct's size, and each field's offset, size and default; the two
# must print the same. The Fortran one also uses every call of the header by name, but for those
# that make views.
# usage: fortran_in_step.sh SOURCE_DIR MODULE_DIR CC FC
set -euo pipefail
source_dir=$1 module_dir=$2 cc=$3 fc=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

structs=(nnb_matrix nnb_spec nnb_transform nnb_progress nnb_ranks nnb_residual_block nnb_residuals nnb_trial nnb_fit_options nnb_fit_report)
header=$("$cc" -E -P "$source_dir/include/nnblas.h" | tr '\n' ' ')
fields_of() {
    grep -oP "struct $1 \{\K[^}]*" <<<"$header" |
        sed -E 's/\(\*(\w+)\)\([^)]*\)/\1/g; s/\[[0-9]+\]//g' | grep -oP '\w+(?=[,;])'
}
calls=$(grep -oP '\bnnb_\w+[a-z0-9](?=\()' <<<"$header" | sort -u | grep -vxE 'nnb_(view|transposed|block)')
constants=$(grep -oP 'enum nnb_\w+ \{[^}]*' <<<"$header" | grep -oP 'NNB_\w+')

{
    echo '#include <nnblas.h>'
    echo '#include <stdio.h>'
    echo 'int main(void) { nnb_fit_options d = NNB_FIT_DEFAULTS;'
    for name in $constants NNB_AUTOMATIC NNB_MOST_TRIALS; do echo "printf(\"$name %d\\n\", $name);"; done
    for s in "${structs[@]}"; do
        printf '%s\n' "printf(\"$s %zu\\n\", sizeof($s));"
        for f in $(fields_of "$s"); do
            printf '%s\n' "printf(\"$s.$f %zu %zu\\n\", offsetof($s, $f), sizeof((($s *)0)->$f));"
        done
    done
    for f in $(fields_of nnb_fit_options | grep -vE '^(size|validation_[xy]|weights|sigma|progress|user|ranks|architecture|held_out_predictions|slopes|slope_sigma|residuals|groups|trials)$'); do
        printf '%s\n' "printf(\"$f %d\\n\", (int)d.$f);"
    done
    echo '}'
} >layout.c

{
    for name in $calls; do echo "use nnblas, only: $name"; done
    echo 'use iso_c_binding; use nnblas; implicit none'
    for s in "${structs[@]}"; do echo "type($s), target :: a_$s"; done
    show="print '(a, *(1x, i0))',"
    for name in $constants NNB_AUTOMATIC NNB_MOST_TRIALS; do echo "$show '$name', $name"; done
    for s in "${structs[@]}"; do
        echo "$show '$s', c_sizeof(a_$s)"
        for f in $(fields_of "$s"); do echo "$show '$s.$f', loc(a_$s%$f) - loc(a_$s), sizeof(a_$s%$f)"; done
    done
    grep -oP '\(int\)d\.\K\w+' layout.c | while read -r f; do echo "$show '$f', int(a_nnb_fit_options%$f)"; done
    echo 'end'
} >layout.f90

"$cc" -I"$source_dir/include" -O1 layout.c -o from_c
"$fc" -I"$module_dir" -ffree-line-length-none layout.f90 -o from_fortran
diff <(./from_c) <(./from_fortran)
lines=$(./from_c | wc -l)
echo "$lines constants, sizes, offsets and defaults agree"
[ "$lines" -gt 100 ]
