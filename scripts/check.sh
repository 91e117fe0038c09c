#!/usr/bin/env bash
# The checks beyond ctest. Each installs what it needs, and builds in a folder of its own.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

# By default these run in two lanes, so that one uses the core that the other leaves idle.
LANES=("python lint clang" "sanitizers packaging blas")
read -ra IN_CI <<<"${LANES[*]}"
ON_DEMAND=(pip fortran coverage fuzz emulated huge starvation openblas mkl)
JOBS=$(nproc)
WITH_AVX=${WITH_AVX:-OFF} # for the sanitizers and Clang, whose builds it doubles
LIBRARY_ONLY=(-DNNBLAS_FORTRAN=OFF -DNNBLAS_CLI=OFF -DNNBLAS_EXAMPLES=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON)

# build_variant NAME CMAKE_ARGUMENT...
build_variant() {
    variant=$BUILD-$1
    shift
    quietly cmake -S . -B "$variant" -DNNBLAS_WERROR=ON "$@"
    quietly cmake --build "$variant" -j "$JOBS"
}

run_tests() { test_in "$variant" --no-tests=error "$@"; }

# Their searches only repeat the calls of the other tests, and take most of the time.
LONG_FITS='textbook|defaults|learn|families|honesty|goal|equations'

sources() { git ls-files --cached --others --exclude-standard "$@"; }

with_command() { NNBLAS=$(realpath "$BUILD/cli/nnblas") PYTHONPATH=$PWD/tests${PYTHONPATH:+:$PYTHONPATH} "$@"; }

check_lint() {
    require_environment "$CACHE/lint" ruff
    scripts/check_structure.sh "$BUILD"
    sources '*.c' '*.h' '*.cpp' | xargs clang-format-22 --dry-run -Werror
    "$CACHE/lint/bin/ruff" check .
    "$CACHE/lint/bin/ruff" format --check .
    quietly cmake -S . -B "$BUILD-lint" -DCMAKE_C_COMPILER=clang-22 -DNNBLAS_FORTRAN=OFF -DNNBLAS_FUZZ=ON \
        -DNNBLAS_PYTHON=ON -DNNBLAS_INSTALL=OFF -DPython_EXECUTABLE=/usr/bin/python3
    quietly cmake --build "$BUILD-lint" --target nnblas_onnx_messages # for its header
    sources '*.c' | xargs -P "$JOBS" -n 4 clang-tidy-22 --quiet -p "$BUILD-lint" --extra-arg={-fno-caret-diagnostics,"-I$PWD/include"} \
        --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=15000} 2>&1 | # a budget that keeps CI short
        sed '/Processing file/d'
}

check_sanitizers() {
    build_variant asan -DNNBLAS_AVX="$WITH_AVX" -DNNBLAS_ASSERTIONS=ON -DNNBLAS_FORTRAN=OFF -DNNBLAS_EXAMPLES=OFF -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON -DCMAKE_C_FLAGS="-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    nm -D "$variant/lib/libnnblas.so" | grep __assert_fail >/dev/null
    # The exports' tests mostly wait for compilers, and the allocations' count their own leaks.
    run_tests -E "$LONG_FITS|cli_export|allocation|guest|cli_command|new_activation"
    NNBLAS_TEST='*_sum_*' quietly "$variant/tests/test_equations"
    NNBLAS_TEST='nnb_learn_*' quietly "$variant/tests/test_equations"
    variant=$BUILD-tsan
    quietly cmake -S . -B "$variant" "${LIBRARY_ONLY[@]}" -DNNBLAS_AVX=OFF -DNNBLAS_ASSERTIONS=ON -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS="-O1 -g1 -fsanitize=thread"
    quietly cmake --build "$variant" -j "$JOBS" --target test_guest
    setarch -R "$variant/tests/test_guest" eight_threads_share_a_model # it needs a fixed address space
}

# The library, by Clang and on BLIS.
check_clang() {
    build_variant clang "${LIBRARY_ONLY[@]}" -DNNBLAS_AVX="$WITH_AVX" -DCMAKE_C_COMPILER=clang-22 -DNNBLAS_BLAS=blis
    run_tests -L library -E "$LONG_FITS|allocation"
}

# Debian's other two OpenBLAS builds.
check_blas() {
    local threading
    variant=$BUILD
    for threading in openmp serial; do (
        LD_LIBRARY_PATH=/usr/lib/$(gcc -print-multiarch)/openblas-$threading
        export LD_LIBRARY_PATH
        "$BUILD/cli/nnblas" --version | grep -i "($threading)"
        run_tests -R 'forward|training|solvers|guest|threads'
    ); done
    if command -v micromamba >/dev/null; then # this one can stop following OpenMP's settings
        require_environment "$CACHE/openblas-openmp" 'openblas>=0.3.34=openmp*'
        LD_PRELOAD=$CACHE/openblas-openmp/lib/libopenblas.so.0 NNBLAS_TEST='the_host_*' "$BUILD/tests/test_threads"
    fi
}

# on_conda_blas NAME PACKAGE LIBRARY: the tests on a library from conda-forge, and on no other BLAS.
on_conda_blas() {
    require_environment "$CACHE/$1" "$2"
    build_variant "$1" "${LIBRARY_ONLY[@]}" -DNNBLAS_BLAS="$CACHE/$1/lib/$3"
    if ldd "$variant/lib/libnnblas.so" | grep -E '^\s*lib(\w*blas|lapack|mkl)' | grep -vF "=> $CACHE/$1/"; then
        say "only $3 from $CACHE/$1 may be linked"
        exit 1
    fi
    run_tests -L library
}

check_openblas() { on_conda_blas openblas openblas libopenblas.so; }

check_mkl() { on_conda_blas mkl mkl-devel libmkl_rt.so; }

check_packaging() {
    tests/consumers/check.sh "$PWD" "$(realpath "$BUILD")"
}

require_python() {
    require_environment "$CACHE/python" python 'libblas=*=*openblas' 'pytorch=*=cpu_generic*' \
        'onnxruntime=*=*cpu*' onnx onnxscript skl2onnx safetensors scikit-learn pandas mypy "${PACKAGE_TOOLS[@]}"
    python=$CACHE/python/bin/python
}

# The package, on conda-forge's NumPy and on Debian's. Then models to and from the real torch,
# safetensors, skl2onnx and ONNX Runtime.
check_python() (
    require_python
    install_package "$CACHE/python"
    export PYTHONDONTWRITEBYTECODE=1
    "$python" -m unittest discover --buffer tests/python
    (cd tests/python && /usr/bin/python3 -m unittest test_model test_progress test_neighbours)
    sources '*.py' ':!tests' ':!python/nnblas' |
        xargs "$python" -m mypy --cache-dir "$BUILD-mypy" "$PYTHONPATH/nnblas"
    with_command "$python" -m unittest discover --buffer tests/interchange
    quietly "$python" tests/test_docs.py . "$BUILD"
)

# The package from a git URL, and scikit-learn's checks on default fits.
check_pip() (
    require_python
    local folder=$PWD/$BUILD-pip
    rm -rf "$folder"
    quietly "$python" -m pip install --no-build-isolation --no-deps --no-index --target "$folder" "git+file://$PWD"
    export PYTHONPATH=$folder
    "$folder/bin/nnblas" --version
    "$python" tests/test_docs.py . "$BUILD"
    DEFAULT_FITS=1 "$python" -m unittest discover --buffer tests/python -k Estimators
)

# The Fortran module, built by other compilers than the system's.
check_fortran() {
    require_packages flang-22
    require_environment "$CACHE/fortran" 'gfortran>=16'
    local compiler=$CACHE/fortran/gfortran-16 # with the system's libraries, and not conda-forge's
    printf '#!/bin/sh\nexec "%s" --sysroot=/ -B/usr/lib/%s "$@"\n' "$CACHE/fortran/bin/gfortran" "$(gfortran -print-multiarch)" >"$compiler"
    chmod +x "$compiler"
    for compiler in "$compiler" flang-22; do
        variant=$BUILD-$(basename "$compiler")
        quietly cmake -S . -B "$variant" "${LIBRARY_ONLY[@]}" -DNNBLAS_FORTRAN=ON -DNNBLAS_AVX=OFF -DCMAKE_Fortran_COMPILER="$compiler"
        quietly cmake --build "$variant" -j "$JOBS" --target test_fortran test_fortran_calls
        run_tests -R fortran
    done
}

check_coverage() {
    require_packages gcovr
    build_variant coverage -DNNBLAS_FORTRAN=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 --coverage"
    GCOV_ERROR_FILE=$(realpath "$variant")/gcov-errors run_tests # or they would reach the command's stderr
    gcovr --root . --filter lib/ --fail-under-line 95 --gcov-ignore-parse-errors "$variant/lib"
}

# Seconds for each parser come from FUZZ_SECONDS.
check_fuzz() {
    variant=$BUILD-fuzz
    quietly cmake -S . -B "$variant" -DCMAKE_C_COMPILER=clang-22 -DNNBLAS_FORTRAN=OFF -DNNBLAS_FUZZ=ON -DNNBLAS_ASSERTIONS=ON -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS="-O1 -g -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    quietly cmake --build "$variant" -j "$JOBS" --target fuzz_model fuzz_onnx fuzz_table
    with_command python3 tests/fuzz/make_seeds.py "$variant/corpus"
    printf '%s\n' "model model" "model checkpoint" "onnx onnx" "table table" | xargs -P 4 -L 1 sh -c \
        'OMP_NUM_THREADS=1 "$0/tests/fuzz_$2" -max_total_time="$1" -timeout=20 -verbosity=0 -print_final_stats=1 -artifact_prefix="$0/" "$0/corpus/$3"' \
        "$variant" "${FUZZ_SECONDS:-600}"
}

# An x86-64 without AVX, and AArch64. Debian's arm64 libraries are unpacked, not installed.
# Clang compiles for AArch64, since Debian's cross GCC is too old for more than its run-time files.
check_emulated() (
    require_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE # which describe the real processor
    local left_out="fortran|mpi|allocation|soap|$LONG_FITS" # the last take ten minutes or more each
    sed -n 's/^add_test(.* "\(.*\/test_[a-z_]*\)")$/\1/p' "$BUILD/tests/CTestTestfile.cmake" | grep -vE "$left_out" |
        xargs -P "$JOBS" -n 1 env EMULATED=1 OMP_WAIT_POLICY=passive qemu-x86_64 -cpu Nehalem
    local root=$CACHE/arm64
    local apt=(-o APT::Architectures::=arm64 -o "Dir::State::lists=$root/lists" -o "Dir::Cache=$root/cache")
    if [ ! -d "$root/usr" ]; then (
        mkdir -p "$root/lists/partial" && cd "$root"
        apt-get "${apt[@]}" -qq update
        apt-get "${apt[@]}" -qq download {libopenblas{0-pthread,-pthread-dev},liblapacke{,-dev},libtmglib3,libgfortran5}:arm64 \
            {libomp5-19,libjansson{4,-dev},liblbfgs{0,-dev},zlib1g{,-dev},libcmocka{0,-dev}}:arm64
        for package in *.deb; do dpkg-deb -x "$package" .; done
        ln -sf "$root"/lib/aarch64-linux-gnu/libz.so.1 usr/lib/aarch64-linux-gnu/libz.so
    ); fi
    local libraries=$root/usr/lib/aarch64-linux-gnu
    libraries=$libraries:$libraries/openblas-pthread:$root/usr/lib/llvm-19/lib:$root/lib/aarch64-linux-gnu
    build_variant arm64 "${LIBRARY_ONLY[@]}" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
        -DCMAKE_C_COMPILER=clang-22 -DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu -DOpenMP_C_FLAGS=-fopenmp -DOpenMP_C_LIB_NAMES=omp \
        -DOpenMP_omp_LIBRARY="$root/usr/lib/llvm-19/lib/libomp.so.5" -DCMAKE_FIND_ROOT_PATH="$root" -DCMAKE_LIBRARY_PATH=/usr/lib/aarch64-linux-gnu/openblas-pthread \
        -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries" \
        -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-cpu;cortex-a72;-L;/usr/aarch64-linux-gnu;-E;LD_LIBRARY_PATH=$libraries"
    EMULATED=1 run_tests -L library -E "$left_out"
)

# ctest tries only some of the allocations of a search, and of the command.
check_starvation() {
    EVERY_CALLER=1 "$BUILD/tests/test_allocation"
    with_command python3 tests/test_starvation.py "$BUILD/tests/libfailing_malloc.so" 1
}

check_huge() {
    "$BUILD/tests/huge-array"
}

checks=("$@")
[ $# -gt 0 ] || checks=("${IN_CI[@]}")
for name in "${checks[@]}"; do
    if [[ " ${IN_CI[*]} ${ON_DEMAND[*]} " != *" $name "* ]]; then
        say "usage: ./run check [NAME...]; by default: ${IN_CI[*]}; on demand: ${ON_DEMAND[*]}"
        [ "$name" = --help ]
        exit
    fi
done
require_packages "${LIBRARY_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${CHECK_PACKAGES[@]}"
build all

# Marks each line of the checks' output with its check.
run_checks() {
    for name in "$@"; do
        "check_$name" 2>&1 | sed -u "s/^/$name: /"
        say "$name passed"
    done
}

if [ $# -gt 0 ]; then
    run_checks "$@"
    exit
fi
lanes=()
for lane in "${LANES[@]}"; do
    run_checks $lane &
    lanes+=($!)
done
status=0
for lane in "${lanes[@]}"; do wait "$lane" || status=$?; done
exit "$status"
