# `make fuzz` runs libFuzzer on the readers, under ASan and UBSan. It needs clang and libomp. The corpus that
# it grows, and any input that fails, stay in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 600
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := tests/fuzz/fuzz_read.c $(wildcard src/base/*.c src/sparse/*.c src/io/*.c src/io/*/*.c src/io/*.cpp)
FUZZ_OBJECTS := $(call objects,$(FUZZ_SOURCES))

.PHONY: fuzz
fuzz: | $(AFTER_DEPS)
	@$(MAKE) $(BUILD)/fuzz/fuzz_read BUILD=$(BUILD)/fuzz NVCC= CC=clang CXX=clang++ \
		SP_CFLAGS='$(C_DIALECT)' CFLAGS='$(FUZZ_CFLAGS)' CXXFLAGS='$(FUZZ_CFLAGS)'
	@mkdir -p $(BUILD)/fuzz/corpus
	OMP_NUM_THREADS=1 $(BUILD)/fuzz/fuzz_read -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=1024 \
		-dict=tests/fuzz/read.dict -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus tests/fuzz/seeds tests/files

$(BUILD)/fuzz_read: $(FUZZ_OBJECTS)
	$(CXX) -fsanitize=fuzzer,address,undefined -fopenmp $^ -larchive -lz -ldl -o $@

-include $(BUILD)/tests/fuzz/fuzz_read.d
