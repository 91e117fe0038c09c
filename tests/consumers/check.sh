#!/usr/bin/env bash
# Builds C, C++ and Fortran programs outside the checkout, in each way that users link.
# usage: check.sh SOURCE_DIR BUILD_DIR
set -euo pipefail
source_dir=$1 build_dir=$2
source "$source_dir/scripts/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source_dir/tests/consumers" user

# with_cmake NAME CMAKE_ARGUMENT...
with_cmake() {
    quietly cmake -S user -B "$1" "${@:2}"
    quietly cmake --build "$1" -j "$(nproc)"
    for program in "$1"/in_*; do "$program"; done
}

with_pkg_config() (
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name nnblas.pc)")
    export PKG_CONFIG_PATH LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..
    strict=(-O2 -Wall -Wextra -Wpedantic -Werror)
    cc -std=c11 "${strict[@]}" user/use.c $(pkg-config --cflags --libs nnblas) -o program
    ./program
    c++ -std=c++11 "${strict[@]}" user/use.cpp $(pkg-config --cflags --libs nnblas) -o program
    ./program
    gfortran user/use.f90 $(pkg-config --cflags --libs nnblas-fortran) -o program
    ./program
    for compile in "cc user/use.c" "c++ user/use.cpp" "gfortran user/use.f90"; do
        quietly $compile -static $(pkg-config --static --cflags --libs nnblas-fortran) -o program
        ./program
    done
)

check_exports() {
    grep -oP 'NNB_API[^(]*\K\bnnb_\w+(?=\()' <(tr '\n' ' ' <"$1/include/nnblas.h") | sort >declared
    diff declared <(nm -D --defined-only -j "$(find "$1" -name libnnblas.so)" | sort)
    diff declared <(nm -g --defined-only -j "$(find "$1" -name libnnblas.a)" | grep -v -e '^$' -e ':$' | sort)
}

quietly cmake --install "$build_dir" --prefix "$work/installed"
quietly cpack --config "$build_dir/CPackConfig.cmake" -G "TGZ;DEB" -B packages
mkdir archive && tar -xf packages/*.tar.gz -C archive --strip-components 1
dpkg-deb -x packages/*.deb deb
dpkg-deb -f packages/*.deb Depends | grep -q libjansson
for prefix in "$work"/{installed,archive,deb/usr}; do
    with_cmake "$prefix-user" -DCMAKE_PREFIX_PATH="$prefix"
    with_pkg_config "$prefix"
    check_exports "$prefix"
    "$prefix/bin/nnblas" --version >/dev/null
    echo "${prefix#"$work"/}: find_package and pkg-config work, shared and static"
done

mkdir repository
(cd "$source_dir" && git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$work/repository")
git -C repository init -q -b main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm snapshot
with_cmake fetched -DNNBLAS_AVX=OFF -DFETCH_FROM="file://$work/repository"
[ -z "$(find fetched/_deps/nnblas-build -maxdepth 1 -name cli -o -maxdepth 1 -name tests -o -maxdepth 1 -name bench)" ]
echo "FetchContent works, and builds only the library"
