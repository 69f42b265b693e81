# Each tests/unit/test_*.c is a cmocka program; the other sources there are support that they share.
TEST_SOURCES := $(wildcard tests/unit/test_*.c)
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(call objects,$(filter-out $(TEST_SOURCES),$(wildcard tests/unit/*.c)))
TEST_LIBS := -lcmocka -llapacke -lopenblas
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test test-gpu test-sanitized test-programs
test-programs: $(BUILD)/spsolve $(TEST_PROGRAMS)

test: test-programs
	@PYTHON=$(PYTHON) tests/run $(BUILD)

test-gpu: test-programs
	@PYTHON=$(PYTHON) SPSOLVE_TEST_BACKEND=gpu tests/run $(BUILD)

test-sanitized: | $(AFTER_DEPS)
	@$(MAKE) test BUILD=$(BUILD)/sanitized NVCC= LDFLAGS='$(SANITIZERS)' \
		CFLAGS='-O1 -g $(SANITIZERS)' CXXFLAGS='-O1 -g $(SANITIZERS)'

$(BUILD)/tests/unit/test_blas: TEST_LIBS += -Wl,--wrap=dlsym
$(BUILD)/tests/unit/test_cgroup: TEST_LIBS += -Wl,--wrap=open,--wrap=access
$(BUILD)/tests/unit/test_gpu_watchdog: TEST_LIBS += -Wl,--wrap=cudaStreamSynchronize,--wrap=cudaEventSynchronize,--wrap=cudaStreamQuery
$(BUILD)/tests/unit/test_io_nist: TEST_LIBS += -l:liblpsolve55.a
$(BUILD)/tests/unit/test_solver_faults: TEST_LIBS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free

$(TEST_PROGRAMS): %: %.o $(BUILD)/tests/libsupport.a $(BUILD)/libspsolve.a
	$(CC) $(LDFLAGS) $^ -Wl,--as-needed $(TEST_LIBS) $(SP_LIBS) -o $@

# The table of flags tells the tests which methods and orderings there are.
$(BUILD)/tests/libsupport.a: $(SUPPORT_OBJECTS) $(patsubst %,$(BUILD)/src/cli/%.o,flags environment process)
	@mkdir -p $(@D)
	@$(RM) $@
	@$(AR) qcs $@ $^

-include $(TEST_PROGRAMS:=.d) $(SUPPORT_OBJECTS:.o=.d)
