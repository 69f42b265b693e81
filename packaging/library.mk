# The public library, shared and static. Each shows only the names that begin with spsolve_.
ABI := 1
PUBLIC_OBJECTS := $(filter-out $(BUILD)/src/io/%,$(LIB_OBJECTS))
PUBLIC_LIBS := -lgomp $(ORDERING_LIBS) $(if $(NVCC),$(CUDA_LIBS) -lstdc++) -lm
SHARED := libspsolve.so.$(ABI).$(VERSION)

all: $(BUILD)/libspsolve.so $(BUILD)/libspsolve.a

# OpenMP's and CUDA's threads outlive any call, so the library is never unloaded. It is bound at once, as a program
# may load a second OpenMP runtime later, and must not get some calls from each.
$(BUILD)/libspsolve.so: $(PUBLIC_OBJECTS) $(BUILD)/members.txt packaging/exports.map
	$(CC) $(LDFLAGS) -shared -Wl,-soname,libspsolve.so.$(ABI),--version-script=packaging/exports.map,-z,nodelete,-z,now \
		$(PUBLIC_OBJECTS) -Wl,--as-needed $(PUBLIC_LIBS) -o $(BUILD)/$(SHARED)
	ln -sf $(SHARED) $@.$(ABI)
	ln -sf $(SHARED) $@

# As one object, so that the inner names can be made local. -d allows that for OpenMP's named locks too.
$(BUILD)/libspsolve.a: $(PUBLIC_OBJECTS) $(BUILD)/members.txt
	$(LD) -r -d --force-group-allocation $(PUBLIC_OBJECTS) -o $(BUILD)/spsolve.o
	objcopy --wildcard --keep-global-symbol='spsolve_*' $(BUILD)/spsolve.o
	@$(RM) $@
	$(AR) rcs $@ $(BUILD)/spsolve.o

# Under PREFIX. The files for pkg-config and CMake find the rest from where they lie.
LIBDIR ?= lib
LIBRARY_FILES := $(addprefix $(LIBDIR)/,$(SHARED) libspsolve.so.$(ABI) libspsolve.so libspsolve.a libspsolve-ipopt.so \
	pkgconfig/spsolve.pc cmake/spsolve/spsolve-config.cmake cmake/spsolve/spsolve-config-version.cmake) include/spsolve.h
fill_in = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@SHARED@|$(SHARED)|' \
	-e 's|@LIBS@|$(strip $(PUBLIC_LIBS))|' -e "s|@UP@|$$(echo $(LIBDIR) | sed 's|[^/]\+|..|g')|" \
	packaging/$(notdir $(1)).in | install -D -m 644 /dev/stdin $(INTO)/$(LIBDIR)/$(1)

.PHONY: install-library
install-library: $(BUILD)/libspsolve.so $(BUILD)/libspsolve.a $(BUILD)/libspsolve-ipopt.so
	install -D -m 644 -t $(INTO)/include include/spsolve.h
	install -D -m 644 -t $(INTO)/$(LIBDIR) $(BUILD)/$(SHARED) $(BUILD)/libspsolve.a $(BUILD)/libspsolve-ipopt.so
	ln -sf $(SHARED) $(INTO)/$(LIBDIR)/libspsolve.so.$(ABI)
	ln -sf $(SHARED) $(INTO)/$(LIBDIR)/libspsolve.so
	$(call fill_in,pkgconfig/spsolve.pc)
	$(call fill_in,cmake/spsolve/spsolve-config.cmake)
	$(call fill_in,cmake/spsolve/spsolve-config-version.cmake)
