#!/usr/bin/env bash
# Installs the package beside a ROS 2 from apt. The system's Python packages are used, and never changed.
#
#   ./install.sh [PIP OPTIONS]                  from a checkout in WORKSPACE/src, with ROS sourced
#   ./install.sh download FOLDER [PIP OPTIONS]  fetch the Python packages, but for torch, for a robot with no network
#
# On that robot: ./install.sh --no-index --find-links FOLDER
set -euo pipefail
checkout=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  sed -n '2,7s/^# \?//p' "$0"
  exit
fi
if [[ ${1:-} == download ]]; then
  [[ -n ${2:-} ]] || fail "name the folder to download to"
  grep -v '^torch' "$checkout/requirements.txt" >"$scratch/requirements.txt"
  # pip reads markers for the Python that runs it, and would leave out what only 3.10 needs.
  "$python" -m pip download --dest "$2" --requirement "$scratch/requirements.txt" 'numpy<2' exceptiongroup tomli "${@:3}"
  exit
fi

[[ $checkout == */src/* ]] || fail "put the checkout in a workspace's src folder, such as ~/ws/src/fs_pcseg_ros"
workspace=${checkout%/src/*}
"$python" -c 'import rclpy' 2>/dev/null || fail "$python cannot import rclpy; source /opt/ros/*/setup.bash, and leave any venv"
"$python" -c 'import colcon_core' 2>/dev/null || fail "colcon is missing: sudo apt install python3-colcon-common-extensions"

venv=$workspace/.venv-fs_pcseg
[[ -x $venv/bin/pip ]] || "$python" -m venv --system-site-packages "$venv"

# An installed torch or NumPy is pinned, and not asked for: pip takes a Jetson's torch 2.5.0a0 to be older than 2.5.
"$venv/bin/python" - "$checkout/requirements.txt" "$scratch" <<'PYTHON'
import re, sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

def release(text):
    return [int(number) for number in re.findall(r"\d+", text)[:2]]

lines, pins = Path(sys.argv[1]).read_text().splitlines(), []
for name in ("numpy", "torch"):
    try:
        installed = version(name)
    except PackageNotFoundError:
        continue
    (line,) = (line for line in lines if line.startswith(f"{name}>="))
    if release(installed) < release(line):
        sys.exit(f"install.sh: {name} {installed} is too old, and is never replaced from here; install {line} first")
    lines.remove(line)
    pins.append(f"{name}==={installed}")
    print(f"Keeping {name} {installed}")
Path(sys.argv[2], "requirements.txt").write_text("\n".join(lines))
Path(sys.argv[2], "pins.txt").write_text("\n".join(pins))
PYTHON
"$venv/bin/python" -m pip install --requirement "$scratch/requirements.txt" --constraint "$scratch/pins.txt" "$@"

# CMake writes this interpreter into the executables, and keeps it for every later `colcon build`.
cd "$workspace"
"$venv/bin/python" -m colcon build --packages-select fs_pcseg_ros --cmake-args "-DPython3_EXECUTABLE=$venv/bin/python"
echo "Installed. In each shell: source $workspace/install/setup.bash"
