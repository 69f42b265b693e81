# Each tests/*/test_*.c is a cmocka program.
TEST_SOURCES := $(wildcard tests/*/test_*.c)
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
TEST_LIBS := -lcmocka -llapacke -lopenblas
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
WRAP_ALLOCATOR := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free

.PHONY: test test-gpu test-sanitized test-threads test-programs
test-programs: all $(TEST_PROGRAMS)

test: test-programs
	@PYTHON=$(PYTHON) tests/run $(BUILD)

test-gpu: test-programs
	@PYTHON=$(PYTHON) SPSOLVE_TEST_BACKEND=gpu tests/run $(BUILD)

test-sanitized: | $(AFTER_DEPS)
	@$(MAKE) test BUILD=$(BUILD)/sanitized NVCC= LDFLAGS='$(SANITIZERS)' \
		CFLAGS='-O1 -g $(SANITIZERS)' CXXFLAGS='-O1 -g $(SANITIZERS)'

test-threads: | $(AFTER_DEPS)
	@$(MAKE) $(BUILD)/threads/tests/api/test_api_threads BUILD=$(BUILD)/threads NVCC= \
		LDFLAGS=-fsanitize=thread CFLAGS='-O1 -g -fsanitize=thread' CXXFLAGS='-O1 -g -fsanitize=thread'
	@OPENBLAS_NUM_THREADS=1 tests/run $(BUILD)/threads test_api_threads

$(BUILD)/tests/base/test_cgroup: TEST_LIBS += -Wl,--wrap=open,--wrap=access
$(BUILD)/tests/dense/test_gemm: TEST_LIBS += -Wl,--wrap=sp_widest_vectors
$(BUILD)/tests/gpu/test_gpu_watchdog: TEST_LIBS += -Wl,--wrap=cudaStreamSynchronize,--wrap=cudaEventSynchronize,--wrap=cudaStreamQuery
$(BUILD)/tests/gpu/test_gpu_faults: TEST_LIBS += -Wl,--wrap=cudaMalloc
$(BUILD)/tests/io/test_io_nist: TEST_LIBS += -l:liblpsolve55.a
$(addprefix $(BUILD)/tests/,driver/test_solver_faults driver/test_solver_singular api/test_api_faults api/test_api_memory \
	iterative/test_amg_solves): TEST_LIBS += $(WRAP_ALLOCATOR)

$(BUILD)/tests/%.o: SP_CPPFLAGS += -Itests

$(TEST_PROGRAMS): %: %.o $(BUILD)/tests/libsupport.a $(BUILD)/libcore.a
	$(CC) $(LDFLAGS) $^ -Wl,--as-needed $(TEST_LIBS) $(SP_LIBS) -o $@

# The table of flags tells the tests which methods and orderings there are.
$(BUILD)/tests/libsupport.a: $(SUPPORT_OBJECTS) $(patsubst %,$(BUILD)/src/apps/cli/%.o,flags environment process)
	@mkdir -p $(@D)
	@$(RM) $@
	@$(AR) qcs $@ $^

-include $(TEST_PROGRAMS:=.d) $(SUPPORT_OBJECTS:.o=.d)
