# The library that Ipopt loads. It finds libspsolve in its own folder.
BESIDE_LIBRARY := -Wl,-rpath,'$$ORIGIN'

all: $(BUILD)/libspsolve-ipopt.so

$(BUILD)/libspsolve-ipopt.so: $(BUILD)/src/apps/ipopt/pardiso.o $(BUILD)/libspsolve.so
	$(CC) $(LDFLAGS) -shared $^ $(BESIDE_LIBRARY) -o $@

-include $(BUILD)/src/apps/ipopt/pardiso.d
