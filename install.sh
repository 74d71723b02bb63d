#!/usr/bin/env bash
# Installs the package beside a ROS 2 from apt. The system's Python packages are used, and never changed.
#
#   ./install.sh [PIP OPTIONS]                  Run this from a checkout in WORKSPACE/src, with ROS sourced.
#   ./install.sh download FOLDER [PIP OPTIONS]  Fetch the Python packages, except torch, for a robot with no network.
#
# On that robot, run ./install.sh --no-index --find-links FOLDER
set -euo pipefail
checkout=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Humble's ROS packages and a Jetson's torch were built for NumPy 1, and break under NumPy 2.
numpy_1='numpy>=1.24,<2'
# torch asks for a recent setuptools. That fails in the build of the messages beside Ubuntu 22.04's packaging 21.3.
packaging='packaging>=24.2'
# colcon does not support a later setuptools.
setuptools='setuptools<80'

say() {
  echo "install.sh: $*" >&2
}

fail() {
  say "$@"
  exit 1
}

# Prints the version of a package that the venv can import, or nothing.
installed_version() {
  "$venv/bin/python" -c "from importlib.metadata import version; print(version('$1'))" 2>/dev/null || true
}

# Succeeds if a package's version is new enough for requirements.txt. A Jetson's torch 2.5.0a0 counts as 2.5.
new_enough() {
  printf '%s\n' "$(lowest_version "$1")" "$2" | sort --version-sort --check=quiet
}

lowest_version() {
  sed -n "s/^$1>=\([0-9.]*\).*/\1/p" "$checkout/requirements.txt"
}

# Pins a package to the installed version, and no longer asks for it: pip takes 2.5.0a0 to be older than 2.5.
keep() {
  say "keeping $1 $2"
  sed -i "/^$1>=/d" "$scratch/requirements.txt"
  echo "$1===$2" >>"$scratch/constraints.txt"
}

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  sed -n '2,7s/^# \?//p' "$0"
  exit
fi
if [[ ${1:-} == download ]]; then
  [[ -n ${2:-} ]] || fail "name the folder to download to"
  grep -v '^torch' "$checkout/requirements.txt" >"$scratch/requirements.txt"
  # pip reads markers for the Python that runs it, and would leave out what only Python 3.10 needs.
  "$python" -m pip download --dest "$2" --requirement "$scratch/requirements.txt" \
    "$numpy_1" "$packaging" "$setuptools" exceptiongroup tomli "${@:3}"
  exit
fi

[[ $checkout == */src/* ]] || fail "put the checkout in a workspace's src folder, such as ~/ws/src/fs_pcseg_ros"
workspace=${checkout%/src/*}
"$python" -c 'import rclpy' 2>/dev/null || fail "$python cannot import rclpy; source /opt/ros/*/setup.bash, and leave any venv"
"$python" -c 'import colcon_core' 2>/dev/null || fail "colcon is missing: sudo apt install python3-colcon-common-extensions"

venv=$workspace/.venv-fs_pcseg
[[ -x $venv/bin/pip ]] || "$python" -m venv --system-site-packages "$venv"
cp "$checkout/requirements.txt" "$scratch/requirements.txt"
echo "$setuptools" >"$scratch/constraints.txt"

numpy=$(installed_version numpy)
if [[ -n $numpy ]] && new_enough numpy "$numpy"; then
  keep numpy "$numpy"
elif [[ -n $numpy ]]; then
  say "numpy $numpy is too old, so the venv gets $numpy_1 of its own"
  echo "$numpy_1" >>"$scratch/constraints.txt"
fi

torch=$(installed_version torch)
if [[ -n $torch ]]; then
  new_enough torch "$torch" ||
    fail "torch $torch may be a build for this machine's GPU, so it is not replaced; install $(lowest_version torch) or newer first"
  keep torch "$torch"
elif [[ -e /etc/nv_tegra_release ]]; then
  say "PyPI's torch may not support this Jetson's GPU; to use it, install NVIDIA's torch, delete $venv and run this again"
fi

"$venv/bin/python" -m pip install --requirement "$scratch/requirements.txt" --constraint "$scratch/constraints.txt" \
  "$packaging" "$@"

# CMake writes this interpreter into the executables, and keeps it for every later `colcon build`.
cd "$workspace"
"$venv/bin/python" -m colcon build --packages-select fs_pcseg_ros --cmake-args "-DPython3_EXECUTABLE=$venv/bin/python"

# The node never downloads the image model itself.
if [[ " $* " != *" --no-index "* ]]; then
  bash -c 'source install/setup.bash && fs-pcseg download' ||
    say "clouds with colour need the image model; run \`fs-pcseg download\` once there is a network"
fi
echo "Installed. In each shell, run: source $workspace/install/setup.bash"
