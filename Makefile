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
# NVCC= builds for the CPU only, CUDA_ARCHS=90 for one kind of card, BUILD=DIR elsewhere.
# WERROR=1 makes warnings errors.

BUILD ?= build
PYTHON ?= python3
CFLAGS ?= -O3 -g
CXXFLAGS ?= -O3 -g
# -lineinfo would give the profilers line numbers, and more than triple the size of the GPU code.
NVCCFLAGS ?= -O3

ifeq ($(origin NVCC),undefined)
NVCC := $(shell PATH="$$PATH:/usr/local/cuda/bin"; command -v nvcc)
endif

ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:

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
# twice more, for single precision.
SINGLE_FOLDERS := src/dense src/direct/fronts src/iterative tests/support
typed = $(shell grep -l '"base/scalar.h"' /dev/null $(1))
single = $(call typed,$(filter $(addsuffix /%,$(SINGLE_FOLDERS)),$(1)))
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(1))) $(patsubst %.c,$(BUILD)/%.z.o,$(call typed,$(1))) \
	$(foreach type,s c,$(patsubst %.c,$(BUILD)/%.$(type).o,$(call single,$(1))))

LIB_SOURCES := $(filter-out src/apps/%,$(wildcard src/*/*.c src/*/*/*.c src/*/*.cpp))
HOST_OBJECTS := $(call objects,$(LIB_SOURCES))
LIB_OBJECTS := $(HOST_OBJECTS)
CLI_OBJECTS := $(call objects,$(wildcard src/apps/cli/*.c src/apps/plot/*.c))

ifeq ($(NVCC),)
LIB_OBJECTS += $(BUILD)/cuda/absent.o
else
# Code for one architecture runs on the later ones of its major version; PTX serves all newer cards.
ifeq ($(origin CUDA_ARCHS),undefined)
CUDA_ARCHS := $(filter $(subst sm_,,$(shell $(NVCC) --list-gpu-code)),75 80 90 100 110 120)
endif
# The static library could not hide C++'s unique symbols.
SP_NVCCFLAGS := -std=c++17 --threads 0 $(addprefix -Xcompiler=,-fopenmp -fno-gnu-unique $(PIC) $(WARNINGS)) \
	$(if $(WERROR),-Werror=all-warnings) \
	$(foreach arch,$(CUDA_ARCHS),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	$(foreach arch,$(lastword $(CUDA_ARCHS)),-gencode=arch=compute_$(arch),code=compute_$(arch))
CUDA_ROOT := $(dir $(realpath $(shell command -v $(NVCC))))..
LIB_OBJECTS += $(patsubst %.cu,$(BUILD)/%.o,$(wildcard cuda/*/*.cu))
CUDA_LIBS := $(addprefix -L,$(realpath $(CUDA_ROOT)/lib64 $(CUDA_ROOT)/lib)) -lcudart_static -lrt -ldl
endif

# Under `make deps GOAL`, nothing else may begin until the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all deps run bench clean FORCE
all: $(BUILD)/spsolve

deps:
	@third_party/install-packages third_party/packages.txt \
		$(if $(filter %mpi,$(MAKECMDGOALS)),third_party/packages-mpi.txt)

run: $(BUILD)/spsolve
	$< -R=chol -file=matrices/lap2D_5pt_n100.mtx

PEERS ?= $(BUILD)/peers
bench: $(BUILD)/spsolve $(PEERS)/cpu/suitesparse
	$(PYTHON) bench/compare.py --spsolve $< --peers $(PEERS)/cpu/pardiso,$(PEERS)/cpu/suitesparse $(BENCH_FLAGS)

$(PEERS)/cpu/suitesparse: bench/build-peers $(wildcard bench/peers/*) $(BUILD)/libspsolve.so | $(AFTER_DEPS)
	BUILD=$(BUILD) bench/build-peers $(PEERS) cpu

clean:
	$(RM) -r $(BUILD)

$(BUILD)/spsolve: $(CLI_OBJECTS) $(BUILD)/libcore.a
	$(CC) $(LDFLAGS) $^ $(SP_LIBS) -o $@

# The library with its inner names, for the commands and the tests. Appending keeps members of the same name
# from different folders.
$(BUILD)/libcore.a: $(LIB_OBJECTS) $(BUILD)/members.txt
	@$(RM) $@
	@$(AR) qcs $@ $(LIB_OBJECTS)

# Rewritten only when the list changes, as when a source is deleted or NVCC is set otherwise.
$(BUILD)/members.txt: FORCE
	@mkdir -p $(@D)
	@echo $(LIB_OBJECTS) | cmp -s - $@ || echo $(LIB_OBJECTS) >$@

# matio is loaded at run time, by the name of the version whose header was used.
MATIO_SONAME = $(shell objdump -p $$($(CC) $(LDFLAGS) -print-file-name=libmatio.so) | awk '$$1 == "SONAME" { print $$2 }')
$(BUILD)/src/io/formats/libmatio.o tidy/src/io/formats/libmatio.c: SP_CPPFLAGS += -DSP_MATIO_SONAME='"$(MATIO_SONAME)"'

# A fused multiply-add in place of a rounded product would break the error-free sums.
$(BUILD)/src/accuracy/%: SP_CFLAGS += -ffp-contract=off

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

$(BUILD)/%.o: %.cu | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(NVCC) $(SP_CPPFLAGS) $(CPPFLAGS) $(SP_NVCCFLAGS) $(NVCCFLAGS) -MMD -MP -c $< -o $@

include src/apps/mpi/mpi.mk packaging/install.mk packaging/library.mk packaging/examples.mk src/apps/ipopt/ipopt.mk
include python/python.mk tests/tests.mk tests/lint.mk
-include tests/fuzz/fuzz.mk
-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
