PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*SPSOLVE_VERSION "\(.*\)"/\1/p' include/spsolve.h)
INTO = "$(DESTDIR)$(PREFIX)"
STAGE := $(abspath $(BUILD))/deb

.PHONY: install uninstall dist deb
install: $(BUILD)/spsolve install-library
	install -D -t $(INTO)/bin $<
	install -D -m 644 -t $(INTO)/share/man/man1 man/spsolve.1
	install -D -m 644 -t $(INTO)/share/spsolve/matrices matrices/*.mtx
	install -D -t $(INTO)/share/spsolve/examples examples/*.sh
	install -D -m 644 -t $(INTO)/share/spsolve/examples $(EXAMPLES_C) $(EXAMPLES_CXX) examples/CMakeLists.txt
	install -D -m 644 packaging/completion.bash $(INTO)/share/bash-completion/completions/spsolve
	install -D -m 644 packaging/completion.zsh $(INTO)/share/zsh/$(ZSH_FOLDER)/_spsolve

# Debian's zsh looks here under /usr, and in site-functions under /usr/local.
ZSH_FOLDER ?= site-functions

# Users' own files among the samples stay, and so then does their folder.
uninstall:
	$(RM) $(addprefix $(INTO)/,bin/spsolve bin/spsolve-mpi share/man/man1/spsolve.1 share/man/man1/spsolve-mpi.1 \
		share/bash-completion/completions/spsolve share/zsh/$(ZSH_FOLDER)/_spsolve \
		$(addprefix share/spsolve/,$(wildcard matrices/*.mtx examples/*)) $(LIBRARY_FILES))
	test ! -d $(INTO)/$(LIBDIR)/cmake/spsolve || rmdir --ignore-fail-on-non-empty $(INTO)/$(LIBDIR)/cmake/spsolve
	test ! -d $(INTO)/share/spsolve || find $(INTO)/share/spsolve -type d -empty -delete

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=spsolve-$(VERSION)/ --output=$(BUILD)/spsolve-$(VERSION).tar.gz HEAD

# dpkg-shlibdeps insists on a debian/control, but needs nothing from it.
deb: all
	$(RM) -r $(STAGE)
	$(MAKE) install DESTDIR=$(STAGE)/debian/spsolve PREFIX=/usr ZSH_FOLDER=vendor-completions \
		LIBDIR=lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	install -d $(STAGE)/debian/spsolve/DEBIAN
	touch $(STAGE)/debian/control
	cd $(STAGE)/debian/spsolve && strip usr/bin/spsolve usr/lib/*/$(SHARED) usr/lib/*/libspsolve-ipopt.so && \
		strip --strip-debug usr/lib/*/libspsolve.a && gzip -9n usr/share/man/man1/spsolve.1
	echo 'libspsolve $(ABI) spsolve (>= $(VERSION))' >$(STAGE)/debian/spsolve/DEBIAN/shlibs
	echo 'activate-noawait ldconfig' >$(STAGE)/debian/spsolve/DEBIAN/triggers
	cd $(STAGE) && linked=$$(dpkg-shlibdeps -O debian/spsolve/usr/bin/spsolve debian/spsolve/usr/lib/*/$(SHARED)) && \
		sed -e 's/@VERSION@/$(VERSION)/' -e 's/@MATIO@/$(subst .so.,,$(MATIO_SONAME))/' \
			-e "s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" \
			-e "s/@KIBIBYTES@/$$(du -sk debian/spsolve | cut -f1)/" -e "s/@LINKED@/$${linked#*=}/" \
			"$(CURDIR)/packaging/control" >debian/spsolve/DEBIAN/control
	dpkg-deb --root-owner-group --build $(STAGE)/debian/spsolve $(BUILD)
