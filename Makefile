# Needs Python 3.11 or later, Rust and make. Everything is installed under .venv.
PYTHON ?= python3
FUZZ_SECONDS ?= 600
BIN := .venv/bin
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: docs licences fuzz fuzz-quick demo test test-clients test-install lint-workflows lint-dependencies lint bench bench-quick test-neon

demo: .venv/built
	$(BIN)/recover-fast demo

test: .venv/built .venv/has-test
	cargo test --locked --package recover-fast-core
	$(BIN)/pytest -n auto

# The command reference, from --help.
docs: .venv/built
	$(BIN)/python tools/command_reference.py > .venv/commands.md
	mv .venv/commands.md docs/commands.md

# The notices of the crates that a wheel links, from Cargo.lock.
licences:
	$(PYTHON) tools/third_party_licences.py > LICENSE-THIRD-PARTY

# Runs the real clients offline. Needs Linux, npm, tmux, ip, and root or user namespaces.
test-clients: .venv/built .venv/has-test .clients/installed
	$(BIN)/pytest -n auto tests/real_clients

# Builds the last commit three times, and installs it in each way. Needs the package registries.
test-install: .venv/has-package
	.ci/check-install

# Needs cargo-deny. Advisories need the network, so they are left to `cargo deny check advisories`.
lint-dependencies:
	cargo deny --locked check licenses bans sources
	$(PYTHON) tools/third_party_licences.py | diff LICENSE-THIRD-PARTY - || { echo 'Run `make licences`.'; exit 1; }

lint-workflows:
	actionlint

lint: .venv/built .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# About 11 GB of generated homes go to .benchmarks/.
bench: .venv/built .venv/has-test .venv/has-bench
	$(BIN)/python -m benches scan

bench-quick: .venv/built .venv/has-test .venv/has-bench
	$(BIN)/pytest benches
	$(BIN)/python -m benches instructions
	$(BIN)/python -m benches scan --scale 0.05 --runs 3

# Needs cargo-fuzz and a C++ compiler. FUZZ_TARGETS chooses among the targets; see docs/testing.md.
fuzz: .venv/built .venv/has-test .venv/has-fuzz
	$(BIN)/python -m fuzz run --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)

fuzz-quick: .venv/built .venv/has-test
	cargo test --locked --package recover-fast-fuzz --lib
	$(BIN)/python -m fuzz quick

# The Rust tests on an emulated ARM processor. See docs/testing.md for what this needs.
test-neon:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
	cargo test --locked --package recover-fast-core --target aarch64-unknown-linux-gnu

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Editable, so only a change to the Rust needs a new build.
.venv/built: pyproject.toml $(RUST_SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	touch $@

.clients/installed: tests/real_clients/pinned.txt
	npm install --prefix .clients --no-save --no-package-lock --no-audit --no-fund --ignore-scripts $$(cat $<)
	touch $@
