# What ./run and scripts/check.sh share. They run from the project's root.

BUILD=${NNBLAS_BUILD_DIR:-build}
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/nnblas
PEERS=$CACHE/peers

# The compiler and CMake are not among them, since Debian's may be too old.
LIBRARY_PACKAGES=(libc6-dev make pkg-config libopenblas-dev liblapacke-dev libjansson-dev
    liblbfgs-dev zlib1g-dev libcsv-dev libunistring-dev libprotobuf-c-dev protobuf-c-compiler libcmocka-dev)
TEST_PACKAGES=(gfortran libopenmpi-dev openmpi-bin locales python3)
CHECK_PACKAGES=(clang-22 clang-format-22 clang-tidy-22 libomp-22-dev libclang-rt-22-dev libfann-dev libblis-dev
    libopenblas0-{pthread,openmp,serial} python3-{dev,numpy,scipy,cffi,threadpoolctl} git dpkg-dev file)
PACKAGE_TOOLS=(pip scikit-build-core cffi) # from conda-forge, to build the Python package

# Open MPI on this machine alone, as root too.
LOCAL_MPI=(OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)

say() { echo "$*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

require_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian, so nothing is installed. The build needs your system's: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
        say "Packages are missing. As root, run: apt-get install ${missing[*]}"
        exit 1
    fi
    say "Installing: ${missing[*]}"
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
    rm -f "$BUILD/CMakeCache.txt" # it remembers what was not found
}

# require_environment FOLDER PACKAGE...: a conda-forge environment outside the source tree.
require_environment() {
    local folder=$1
    shift
    [ "$(cat "$folder/requested" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        say "This needs micromamba (https://mamba.readthedocs.io), to install from conda-forge: $*"
        exit 1
    fi
    say "Installing in $folder: $*"
    micromamba create -y -q -p "$folder" -c conda-forge "$@" >&2
    echo "$*" >"$folder/requested"
}

# PyTorch is installed on both OpenBLAS and MKL, since which is faster depends on the processor.
require_peers() {
    require_environment "$PEERS" python 'libblas=*=*openblas' 'pytorch=*=cpu_generic*' jax \
        'jaxlib=*=cpu*' scikit-learn 'onnxruntime=*=*cpu*' onnx safetensors scipy pandas matplotlib-base \
        "${PACKAGE_TOOLS[@]}"
    require_environment "$PEERS-mkl" python 'pytorch=*=cpu_mkl*' numpy
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        say "$output"
        return 1
    }
}

# build TARGET...
build() {
    say "Building in $BUILD/ ..."
    quietly cmake -S . -B "$BUILD"
    quietly cmake --build "$BUILD" -j "$(nproc)" --target "$@"
}

# install_package ENVIRONMENT: builds the Python package's wheel with that environment's tools, and
# installs it in a folder that every Python started afterwards can see.
install_package() {
    local folder
    folder=$(realpath "$BUILD-python")
    say "Building the Python package in $folder/ ..."
    rm -rf "$folder/wheel" "$folder/installed"
    # pip would choose gcc, whose objects ccache does not share with those of cc.
    CC=${CC:-cc} quietly "$1/bin/python" -m pip wheel --no-build-isolation --no-deps --no-index -w "$folder/wheel" -C build-dir="$folder" .
    quietly "$1/bin/python" -m pip install --no-deps --no-index --target "$folder/installed" "$folder"/wheel/*.whl
    export PYTHONPATH=$folder/installed
}

# test_in FOLDER CTEST_ARGUMENT...
# Idle threads sleep, because tests that run side by side would otherwise spin against each other.
test_in() {
    OMP_WAIT_POLICY=passive ctest --test-dir "$1" -j "$(nproc)" --output-on-failure "${@:2}"
}

# Runs a benchmark on the kernel that OpenBLAS itself chooses for the processor.
own_kernel() {
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$@"
}
