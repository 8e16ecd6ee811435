# shellcheck shell=bash
# Checks for a GPU and nvcc, and unpacks the bundle $1 into $scratch. Set $here to this folder first.
: "${here:?}"

if [[ $(nvidia-smi -L 2>/dev/null) != *GPU* ]]; then
    echo "nvidia-smi lists no GPU; tests/run needs none" >&2
    exit 1
fi
if ! NVCC=$("$here/../../packaging/find-cuda" nvcc); then
    "$here/../../packaging/find-cuda" advice >&2
    exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/bundle"
tar -xzf "$1" -C "$scratch/bundle" --strip-components=1

export NVCC PCSAMP_BUNDLE_DIR=$scratch/bundle PCSAMP_GPU_JOBS=${PCSAMP_GPU_JOBS:-$scratch}
export PYTHONPATH=$here/../lib:$here${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader | sed 's/^/# /'
