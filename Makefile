# make              build/spsolve and libspsolve, with the GPU back end if nvcc is found
# make deps         install the Debian or Ubuntu packages that are missing
# make run          solve a sample system
# make examples     build the library's examples, into build/examples
# make mpi          build/spsolve-mpi, for clusters; `make deps mpi` installs MUMPS and MPI first
# make wheel        a Python wheel that carries its libraries and the command, into build/wheel
# make install      into PREFIX (/usr/local) under DESTDIR; uninstall undoes it; dist and deb make archives
# make test         run the tests; test-gpu runs them on the GPU, test-sanitized under ASan and UBSan,
#                   and test-threads those of concurrent handles under ThreadSanitizer; test-python tests the package
# make lint         check layout and run the static analysers; format mends the layout
# make bench        time spsolve against other solvers (bench/README.md)
# make fuzz         fuzz the readers
#
# The GPU code is for the cards present, or portable if there is none. CUDA_ARCHS='80 90' names generations, and
# CUDA_ARCHS=all takes those that the packages have. NVCC= builds for the CPU only, and BUILD=DIR elsewhere.
# V=1 shows the commands, and WERROR=1 makes warnings errors.

BUILD ?= build
PYTHON ?= python3
# -g1 gives profilers and backtraces their lines. Full debugging information takes a fifth longer to compile.
CFLAGS ?= -O3 -g1
CXXFLAGS ?= -O3 -g1
# -lineinfo would give the profilers line numbers, and more than triple the size of the GPU code.
NVCCFLAGS ?= -O3

ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all
ifneq ($(V),1)
.SILENT:
endif

WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
C_DIALECT := -std=c11 -fopenmp $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
CXX_DIALECT := -std=c++17 $(WARNINGS)
SP_CPPFLAGS := -D_GNU_SOURCE -Iinclude -Isrc -I. -isystem /usr/include/suitesparse
# Only the public names leave the shared library, so its code is as quick as a program's.
PIC := -fPIC -fvisibility=hidden
SP_CFLAGS := $(C_DIALECT) $(PIC) -ffp-contract=fast -fcx-fortran-rules -fno-math-errno
ORDERING_LIBS := -lmetis -lamd -lcamd -lcolamd
HOST_LIBS := -Wl,--as-needed -fopenmp $(ORDERING_LIBS) -larchive -lz -ljansson -lutf8proc -lstdc++ -ldl -lm
SP_LIBS = $(HOST_LIBS) $(CUDA_LIBS)

# A source that includes base/scalar.h is compiled a second time, for complex values, and in these folders
# twice more, for single precision. Only factors in double answer queries.
SINGLE_FOLDERS := src/dense src/direct/fronts src/iterative tests/support
typed = $(shell grep -l '"base/scalar.h"' /dev/null $(1))
DOUBLE_ONLY := src/dense/invert.c src/direct/fronts/readout.c src/direct/fronts/select.c \
	src/iterative/amg/gain.c src/iterative/coarsen/%
single = $(call typed,$(filter-out $(DOUBLE_ONLY),$(filter $(addsuffix /%,$(SINGLE_FOLDERS)),$(1))))
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(1))) $(patsubst %.c,$(BUILD)/%.z.o,$(call typed,$(1))) \
	$(foreach type,s c,$(patsubst %.c,$(BUILD)/%.$(type).o,$(call single,$(1))))

LIB_SOURCES := $(filter-out src/apps/%,$(wildcard src/*/*.c src/*/*/*.c src/*/*.cpp))
HOST_OBJECTS := $(call objects,$(LIB_SOURCES))
CLI_OBJECTS := $(call objects,$(wildcard src/apps/cli/*.c src/apps/plot/*.c))

# Under `make deps GOAL`, nothing else may begin until the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

# The GPU's objects come first, as they take longest.
include cuda/cuda.mk
LIB_OBJECTS := $(GPU_OBJECTS) $(HOST_OBJECTS)

.PHONY: all deps run bench clean FORCE
all: $(BUILD)/spsolve

deps:
	@third_party/install-packages third_party/packages.txt \
		$(if $(filter %mpi,$(MAKECMDGOALS)),third_party/packages-mpi.txt)

run: $(BUILD)/spsolve
	@echo $< -R=chol -file=matrices/lap2D_5pt_n100.mtx
	@$< -R=chol -file=matrices/lap2D_5pt_n100.mtx

PEERS ?= $(BUILD)/peers
bench: $(BUILD)/spsolve $(PEERS)/cpu/suitesparse
	$(PYTHON) bench/compare.py --spsolve $< --peers $(PEERS)/cpu/pardiso,$(PEERS)/cpu/suitesparse $(BENCH_FLAGS)

$(PEERS)/cpu/suitesparse: bench/build-peers $(wildcard bench/peers/*) $(BUILD)/libspsolve.so | $(AFTER_DEPS)
	BUILD=$(BUILD) bench/build-peers $(PEERS) cpu

clean:
	$(RM) -r $(BUILD)

$(CLI_OBJECTS) $(LIB_OBJECTS): | $(BUILD)/members.txt

$(BUILD)/spsolve: $(CLI_OBJECTS) $(BUILD)/libcore.a
	$(CC) $(LDFLAGS) $^ $(SP_LIBS) -o $@
	@echo Built $@

# The library with its inner names, for the commands and the tests. Appending keeps members of the same name
# from different folders.
$(BUILD)/libcore.a: $(LIB_OBJECTS) $(BUILD)/members.txt
	@$(RM) $@
	@$(AR) qcs $@ $(LIB_OBJECTS)

# Rewritten only when the list changes, as when a source is deleted or NVCC is set otherwise. So it also announces
# the first build.
$(BUILD)/members.txt: FORCE | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo $(LIB_OBJECTS) | cmp -s - $@ || { echo $(LIB_OBJECTS) >$@; echo 'Compiling in $(BUILD); V=1 shows the commands'; }

# matio is loaded at run time, by the name of the version whose header was used.
MATIO_SONAME = $(shell objdump -p $$($(CC) $(LDFLAGS) -print-file-name=libmatio.so) | awk '$$1 == "SONAME" { print $$2 }')
$(BUILD)/src/io/formats/libmatio.o tidy/src/io/formats/libmatio.c: SP_CPPFLAGS += -DSP_MATIO_SONAME='"$(MATIO_SONAME)"'

# A fused multiply-add in place of a rounded product would break the error-free sums.
$(BUILD)/src/accuracy/%: SP_CFLAGS += -ffp-contract=off

# A vector must get the same bits alone as beside others, and a compiler may fuse for one count and not for another.
$(BUILD)/src/iterative/host_product.%: SP_CFLAGS += -ffp-contract=off -fno-tree-vectorize

define compile
@mkdir -p $(@D)
$(CC) $(SP_CPPFLAGS) $(1) $(CPPFLAGS) $(SP_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
endef

$(BUILD)/%.o: %.c | $(AFTER_DEPS)
	$(call compile)
$(BUILD)/%.z.o: %.c | $(AFTER_DEPS)
	$(call compile,-DSP_SCALAR_COMPLEX)
$(BUILD)/%.s.o: %.c | $(AFTER_DEPS)
	$(call compile,-DSP_SCALAR_SINGLE)
$(BUILD)/%.c.o: %.c | $(AFTER_DEPS)
	$(call compile,-DSP_SCALAR_SINGLE -DSP_SCALAR_COMPLEX)

$(BUILD)/%.o: %.cpp | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CXX) $(SP_CPPFLAGS) $(CPPFLAGS) $(CXX_DIALECT) $(CXXFLAGS) -MMD -MP -c $< -o $@

include src/apps/mpi/mpi.mk packaging/install.mk packaging/library.mk packaging/examples.mk src/apps/ipopt/ipopt.mk
include python/python.mk tests/tests.mk tests/lint.mk
-include tests/fuzz/fuzz.mk
-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
