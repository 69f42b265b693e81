# `make tidy/FILE` runs clang-tidy on one file. It cannot parse CUDA 13, and the peers' drivers need their
# libraries' headers, so those two are held to their compilers' warnings and to clang-format.
TIDY_C := $(wildcard src/*/*.c src/*/*/*.c cuda/*.c tests/*/*.c) $(EXAMPLES_C) $(NATIVE_SOURCES)
TIDY_CXX := $(wildcard src/*/*.cpp) $(EXAMPLES_CXX)
TIDY_TARGETS := $(addprefix tidy/,$(TIDY_C) $(TIDY_CXX))
FORMATTED := $(TIDY_C) $(TIDY_CXX) $(wildcard include/*.h src/*/*.h src/*/*/*.h cuda/*.h cuda/*/*.h cuda/*/*.cu cuda/*/*.cuh \
	tests/*/*.h python/native/*.h bench/peers/*)
SHELL_SCRIPTS := $(wildcard .ci/run .ci/*.bats bench/build-peers bench/petsc-run examples/*.sh packaging/*.bash \
	third_party/install-packages tests/run tests/mpi/launch tests/*/*.ba*)

.PHONY: lint lint-layout lint-layers lint-shell lint-python lint-man format $(TIDY_TARGETS)
lint: lint-layout lint-layers lint-shell lint-python lint-man $(TIDY_TARGETS)

lint-layout:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-layers:
	$(PYTHON) tests/layers.py

lint-shell:
	shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_SCRIPTS)

lint-python:
	$(PYTHON) -m ruff format --check --quiet
	$(PYTHON) -m ruff check --quiet
	$(PYTHON) -m mypy

# groff exits 0 after a warning.
lint-man:
	! groff -man -ww -z man/*.1 2>&1 | grep .

# clang-tidy counts the warnings that it hides in system headers, unless carets are off.
TIDY = clang-tidy --quiet $< -- -fno-caret-diagnostics $(SP_CPPFLAGS)
# The pragmas are GCC's, and the build checks them.
TIDY_C_FLAGS := $(C_DIALECT) -Wno-unknown-pragmas

tidy/tests/%: TIDY_C_FLAGS += -Itests
tidy/python/%: TIDY_C_FLAGS += $(PYTHON_CPPFLAGS)
tidy/src/apps/mpi/%: TIDY_C_FLAGS += $(MPI_CPPFLAGS)

$(addprefix tidy/,$(TIDY_C)): tidy/%: %
	@$(TIDY) $(TIDY_C_FLAGS)
	@$(if $(call typed,$<),$(TIDY) $(TIDY_C_FLAGS) -DSP_SCALAR_COMPLEX)
	@$(if $(call single,$<),$(TIDY) $(TIDY_C_FLAGS) -DSP_SCALAR_SINGLE)

$(addprefix tidy/,$(TIDY_CXX)): tidy/%: %
	@$(TIDY) $(CXX_DIALECT)

format:
	@clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format --quiet
