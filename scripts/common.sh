# Sourced by the other scripts, in the root of the checkout.
# shellcheck shell=bash disable=SC2034

# The folder of .venv's programs, and the Python that makes it.
case $OSTYPE in
    msys* | cygwin*)
        bin=$PWD/.venv/Scripts
        system_python=python
        ;;
    *)
        bin=$PWD/.venv/bin
        system_python=python3
        ;;
esac

# Cargo turns on the features that the chosen packages need, and compiles a dependency again for
# each set of features. So every build for the tests chooses the same packages.
everything=(--locked --workspace --all-features)
built=${CARGO_TARGET_DIR:-$PWD/target}/debug

# Makes .venv with the test tools, unless it has them already.
make_venv() {
    cmp -s requirements-dev.txt .venv/requirements-dev.txt && return
    [ -d "$bin" ] || "$system_python" -m venv .venv
    "$bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
        --requirement requirements-dev.txt
    cp requirements-dev.txt .venv/
}
