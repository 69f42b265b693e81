# The GPU back end: whether nvcc will do, and for which cards it compiles.
OLDEST_CUDA := 12.0
OLDEST_CARD := 75

ifeq ($(origin NVCC),undefined)
NVCC := $(shell PATH="$$PATH:/usr/local/cuda/bin"; command -v nvcc)
endif

CUDA_VERSION := $(if $(NVCC),$(shell $(NVCC) --version | sed -n 's/.*release \([0-9.]*\).*/\1/p'))
ifneq ($(CUDA_VERSION),)
ifneq ($(firstword $(shell printf '%s\n' $(OLDEST_CUDA) $(CUDA_VERSION) | sort -V)),$(OLDEST_CUDA))
$(if $(MAKELEVEL:0=),,$(info $(NVCC) is from CUDA $(CUDA_VERSION), but the GPU back end needs $(OLDEST_CUDA) or later. \
	Building for the CPU only; NVCC=PATH names another toolkit.))
override NVCC :=
endif
endif

ifeq ($(NVCC),)
GPU_OBJECTS := $(BUILD)/cuda/absent.o
else
# These have no kernels. nvcc would spend most of their time on its own headers, so they are compiled as one file.
KERNEL_FREE := $(wildcard cuda/runtime/*.cu cuda/*/*plan.cu $(patsubst %,cuda/direct/%.cu,conveyor parts relay tasks))
GPU_OBJECTS := $(patsubst %.cu,$(BUILD)/%.o,$(filter-out $(KERNEL_FREE),$(wildcard cuda/*/*.cu))) $(BUILD)/cuda/kernel_free.o
CUDA_ROOT := $(dir $(realpath $(shell command -v $(NVCC))))..
CUDA_LIBS := $(addprefix -L,$(realpath $(CUDA_ROOT)/lib64 $(CUDA_ROOT)/lib)) -lcudart_static -lrt -ldl

# A build folder remembers its choice, so that `make install` does not undo `make CUDA_ARCHS=90`.
ARCHS_RECORD := $(BUILD)/cuda/archs.txt
ifeq ($(origin CUDA_ARCHS),undefined)
CUDA_ARCHS := $(if $(filter deb wheel,$(MAKECMDGOALS)),all,$(or $(shell head -1 $(ARCHS_RECORD) 2>/dev/null),native))
endif

# Code for one architecture runs on the later ones of its major version. PTX serves all newer cards, once the
# driver has compiled it, so it also serves those that nvcc does not know.
KNOWN_ARCHS := $(shell $(NVCC) --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$$/\1/p' | sort -n | awk '$$1 >= $(OLDEST_CARD)')
ifeq ($(CUDA_ARCHS),native)
CARDS := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | grep -x '[0-9]*' | sort -nu)
CODE_ARCHS := $(filter $(KNOWN_ARCHS),$(CARDS))
else
# Generation 11.0 is Jetson Thor, which comes only with an Arm processor.
ALL_ARCHS := 75 80 90 100 $(if $(filter aarch64,$(shell uname -m)),110) 120
CODE_ARCHS := $(if $(filter all,$(CUDA_ARCHS)),$(filter $(KNOWN_ARCHS),$(ALL_ARCHS)),$(CUDA_ARCHS))
endif
PTX_ARCH := $(or $(lastword $(CODE_ARCHS)),$(OLDEST_CARD))
GENERATIONS := $(foreach arch,$(CODE_ARCHS),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	-gencode=arch=compute_$(PTX_ARCH),code=compute_$(PTX_ARCH)

# The static library could not hide C++'s unique symbols.
SP_NVCCFLAGS := -std=c++17 --threads 0 $(addprefix -Xcompiler=,-fopenmp -fno-gnu-unique $(PIC) $(WARNINGS)) \
	$(if $(WERROR),-Werror=all-warnings) $(GENERATIONS)

# Rewritten, and so a cause to compile again, only when the choice or the cards change.
$(ARCHS_RECORD): RECORD = printf '%s\n' '$(CUDA_ARCHS)' '$(GENERATIONS)'
$(ARCHS_RECORD): FORCE
	@mkdir -p $(@D)
	@$(RECORD) | cmp -s - $@ || { $(RECORD) >$@; \
		echo 'GPU code: $(or $(CODE_ARCHS:%=sm_%),portable PTX as no card was found; CUDA_ARCHS=90 would name an H100)'; }

COMPILE_CUDA = $(NVCC) $(SP_CPPFLAGS) $(CPPFLAGS) $(SP_NVCCFLAGS) $(NVCCFLAGS) -MMD -MP -c

$(BUILD)/%.o: %.cu $(ARCHS_RECORD) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE_CUDA) $< -o $@

$(BUILD)/cuda/kernel_free.o: $(KERNEL_FREE) cuda/cuda.mk $(ARCHS_RECORD) | $(AFTER_DEPS)
	@printf '#include "%s"\n' $(KERNEL_FREE) >$(@:.o=.cu)
	$(COMPILE_CUDA) $(@:.o=.cu) -o $@
endif
