#!/usr/bin/env bash
# Runs tests on emulated platforms: tests/platforms.sh [arm] [old-x86] [windows]. TESTS names other tests than the usual.
# BIN is the folder of a Python with uv, and WORK the one where the platforms' Pythons are kept.
# Emulation shows results. It shows neither speed nor faults of weak memory ordering.
#
# It needs Linux on x86-64, micromamba, and these packages of Debian's:
#   qemu-user libc6-arm64-cross libstdc++6-arm64-cross wine wine64 gcc-mingw-w64-x86-64-win32
set -euo pipefail
cd "$(dirname "$0")/.."
bin=${BIN:-$PWD/.venv/bin}
work=${WORK:-$PWD/build/platforms}
usual=$(echo tests/test_{engines,conv,sequences,network,storage,saved_models,table_files,picture_files,cli}.py)
read -ra tests <<<"${TESTS:-$usual}"
# The time limit is for real hardware, and each platform has one set of tile shapes of its own.
pytest=(-m pytest -q -o faulthandler_timeout=0 "${tests[@]}")

# install FOLDER CONDA_PLATFORM WHEEL_PLATFORM SITE_PACKAGES
install() {
  [ -d "$1" ] || micromamba create --quiet --yes --prefix "$1" --platform "$2" --channel conda-forge python=3.12
  "$bin/uv" pip install --quiet --python "$bin/python" --python-version 3.12 --python-platform "$3" \
    --only-binary :all: --target "$1/$4" --reinstall-package fastmlp "${wheel}[test]"
}

# The tests start more Pythons, which must be emulated too. So sys.executable names a script that does that.
emulated() {
  local python=$1 script=$work/$2
  shift 2
  printf '#!/bin/sh\nPYTHONEXECUTABLE=%q exec %s %q "$@"\n' "$script" "$*" "$python" >"$script"
  chmod +x "$script"
  echo "$script"
}

arm() {
  install "$work/arm" linux-aarch64 aarch64-manylinux_2_28 lib/python3.12/site-packages
  python=$(emulated "$work/arm/bin/python3.12" arm/bin/emulated qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu neoverse-n1)
  "$python" "${pytest[@]}" -k 'not avx and not baseline'
}

old-x86() {
  install "$work/old-x86" linux-64 x86_64-manylinux_2_28 lib/python3.12/site-packages
  python=$(emulated "$work/old-x86/bin/python3.12" old-x86/bin/emulated qemu-x86_64 -cpu Nehalem)
  "$python" "${pytest[@]}" -k 'not avx and not neon'
}

windows() {
  local python=$work/windows wine=/usr/lib/wine/wine64
  install "$python" win-64 x86_64-pc-windows-msvc Lib/site-packages
  # Wine 8 lacks a call that _wmi needs, and the library from which wheels written in Rust get random bytes.
  rm -f "$python/DLLs/_wmi.pyd"
  x86_64-w64-mingw32-gcc -shared -xc - -o "$python/bcryptprimitives.dll" -ladvapi32 <<'C'
char SystemFunction036(void *bytes, unsigned count);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count) != 0; }
C
  export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b'
  export WINEPATH="Z:${python//\//\\}\\Library\\bin"
  "$wine" winecfg -v win10
  "$wine" "$python/python.exe" "${pytest[@]}" -k 'not neon and not baseline and not avx2' </dev/null 2>&1 | cat
}

unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE PYTHONPATH # they describe the host
unset PYTHONDONTWRITEBYTECODE # or every new process would compile the libraries again, slowly
"$bin/uv" build --quiet --python "$bin/python" --wheel --clear --out-dir "$work/wheel"
wheel=$(echo "$work"/wheel/*.whl)
[ $# -gt 0 ] || set -- arm old-x86 windows
for platform in "$@"; do
  case $platform in
  arm) arm ;;
  old-x86) old-x86 ;;
  windows) windows ;;
  *) echo "no such platform: $platform" >&2 && exit 2 ;;
  esac
done
