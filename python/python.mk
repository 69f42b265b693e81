# $(BUILD)/python holds the package as it is installed, with links to its sources, and the command for the wheel.
PACKAGE := $(BUILD)/python/spsolve
NATIVE_SOURCES := $(wildcard python/native/*.c)
NATIVE_OBJECTS := $(NATIVE_SOURCES:%.c=$(BUILD)/%.o)
PYTHON_CPPFLAGS = -isystem $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')

.PHONY: python wheel test-python
python: $(addprefix $(PACKAGE)/,_native.abi3.so libspsolve.so.$(ABI) libspsolve-ipopt.so) $(BUILD)/python/bin/spsolve
	@find $(PACKAGE) -type l -delete
	@ln -sr $(wildcard python/spsolve/*.py* python/spsolve/py.typed) $(PACKAGE)

$(BUILD)/python/native/%.o: SP_CPPFLAGS += $(PYTHON_CPPFLAGS)

$(PACKAGE)/_native.abi3.so: $(NATIVE_OBJECTS) $(BUILD)/libspsolve.so
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared $^ $(BESIDE_LIBRARY) -o $@

$(PACKAGE)/lib%: $(BUILD)/libspsolve.so $(BUILD)/libspsolve-ipopt.so
	@mkdir -p $(@D)
	strip -o $@ $(BUILD)/$(@F)

$(BUILD)/python/bin/spsolve: $(BUILD)/spsolve
	@mkdir -p $(@D)
	strip -o $@ $<

# auditwheel adds the libraries that a plain system may lack. It and patchelf get an environment of their own.
WHEEL_TOOLS := $(BUILD)/wheel-tools
wheel: python
	$(PYTHON) -m venv $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/pip install --quiet --disable-pip-version-check auditwheel patchelf
	$(RM) -r $(BUILD)/wheel $(BUILD)/python/*.whl
	BUILD=$(BUILD) $(WHEEL_TOOLS)/bin/pip wheel --quiet --disable-pip-version-check --no-deps -w $(BUILD)/python .
	PATH="$(abspath $(WHEEL_TOOLS))/bin:$$PATH" auditwheel repair -w $(BUILD)/wheel $(BUILD)/python/*.whl

test-python: python
	@PYTHONPATH=$(abspath $(BUILD))/python $(PYTHON) -m pytest -q tests/python

-include $(NATIVE_OBJECTS:.o=.d)
