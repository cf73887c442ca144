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
