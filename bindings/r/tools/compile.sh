#!/bin/sh
# Compiles the Rust code into libalb_r.a, and lists the system's libraries that it needs in native-libs. It runs in src/.
#
# tools/library has links to ALB's sources, which `R CMD build` turns into copies. Here they are put back in their
# places, as a workspace with this package's crate alone.
set -eu
PATH=$PATH:$HOME/.cargo/bin
command -v cargo >/dev/null || {
    echo "error: this package needs Rust 1.95 or later, from https://rustup.rs" >&2
    exit 1
}
library=../tools/library
[ -f $library/src/lib.rs ] || {
    echo "error: the links in tools/library lead nowhere. Install from a whole checkout, or from a built package" >&2
    exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/alb-core" "$work/fixtures" "$work/bindings/r/src"
sed -e 's|^members = .*|members = ["alb-core", "bindings/r/src/rust"]|' $library/workspace.toml >"$work/Cargo.toml"
cp -RL $library/Cargo.lock $library/src "$work"
# Its tests and examples are not here.
sed -e '/^\[\[/,/^$/d' $library/core.toml >"$work/alb-core/Cargo.toml"
cp -RL $library/core "$work/alb-core/src"
cp -RL $library/example "$work/fixtures"
cp -RL rust "$work/bindings/r/src"

flags='--features r --release' built=release
if [ -n "${ALB_TEST_BUILD:-}" ]; then
    # What the other tests have compiled is to be used again.
    flags='--features test-build' built=debug
    unset CC
fi
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$work/target}"
rustc --version
# shellcheck disable=SC2086
cargo rustc --manifest-path "$work/Cargo.toml" --package alb-r $flags -- --print "native-static-libs=$PWD/native-libs"
cp "$CARGO_TARGET_DIR/$built/libalb_r.a" .
