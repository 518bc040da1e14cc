# shellcheck shell=bash
# What scripts/test and scripts/lint share. Each defines a function step_NAME for each of its steps.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR=$target
venv=$target/venv

fail() {
    echo "error: $*" >&2
    exit 1
}

# Installs those of the given Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    command -v apt-get >/dev/null ||
        fail "this step installs with apt-get, on Debian or Ubuntu. Elsewhere, run the tests in such a" \
            "container, or \`cargo test\` for those that need only Rust. It needs: $*"
    for package; do
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "installing ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || fail "without sudo, root must run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
        -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs a package of conda-forge in a folder.
install_from_conda() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        fail "cannot install $2: this needs micromamba, mamba or conda"
    "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2"
}

install_python() {
    cmp -s scripts/requirements.txt "$venv/requirements.txt" && return
    install_packages python3-venv
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement scripts/requirements.txt
    cp scripts/requirements.txt "$venv"
}

# Makes `mpicc` and `mpirun` those of `openmpi` or `mpich`, which Debian keeps side by side.
use_mpi() {
    case $1 in
    openmpi) install_packages build-essential libclang-dev libopenmpi-dev openmpi-bin ;;
    mpich) install_packages build-essential libclang-dev libmpich-dev mpich ;;
    esac
    mkdir -p "$target/$1"
    printf '#!/bin/sh\nexec mpirun.%s "$@"\n' "$1" >"$target/$1/mpirun"
    chmod +x "$target/$1/mpirun"
    export MPICC=mpicc.$1 PATH=$target/$1:$PATH
    # Open MPI is to run as root too, with more ranks than cores, and on shared memory alone.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
        PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
}

# Runs the given steps, or else all of `steps`, each in a shell of its own. The first failure ends the run.
run_steps() {
    local started
    # shellcheck disable=SC2154
    [ $# -gt 0 ] || set -- "${steps[@]}"
    for name; do
        declare -F "step_$name" >/dev/null || fail "there is no step '$name', only: ${steps[*]}"
    done
    trap '[ $? = 0 ] || echo "error: the step \"$name\" failed" >&2' EXIT
    for name; do
        echo "== $name"
        started=$SECONDS
        ("step_$name")
        echo "== $name took $((SECONDS - started)) s"
    done
    trap - EXIT
}
