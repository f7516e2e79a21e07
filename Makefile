# `make` builds build/nettrace. See also the targets install, uninstall, deb, static and image; the
# rest serve scripts/test and scripts/bench, and are in tests/rules.mk.

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
CLANG ?= clang
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
PKG_CONFIG ?= pkg-config
# Debian keeps bpftool in /usr/sbin, which is not on a user's PATH.
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
CFLAGS ?= -O2 -g

VERSION := 0.3.0
LIBRARIES := jansson libbpf libdw libelf liblzma ncursesw yajl zlib
SKELETON := $(BUILD)/skel/nettrace.skel.h
MACHINE := $(shell $(CC) -dumpmachine)
ARCH := $(if $(filter aarch64%,$(MACHINE)),arm64,x86)

# scripts/test passes WERROR=1; a newer compiler's new warning must not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes $(if $(WERROR),-Werror)
C_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Wmissing-prototypes
USER_FLAGS := $(C_FLAGS) -DNETTRACE_VERSION='"$(VERSION)"' -Iuser -I. -isystem $(dir $(SKELETON)) \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
BPF_FLAGS := -std=gnu11 -target bpf -O2 -g -D__TARGET_ARCH_$(ARCH) $(WARNINGS) \
	-Wno-unused-parameter -Ibpf -Ivmlinux $(shell $(PKG_CONFIG) --cflags libbpf)
# libiberty has the demanglers, and no pkg-config file.
override LDLIBS += $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -ldl -lm -pthread

BPF_SOURCES := $(wildcard bpf/*/*.bpf.c)
USER_SOURCES := $(wildcard user/*/*.c)

BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o)

all: $(BUILD)/nettrace

$(BUILD)/bpf/%.o: bpf/%.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/nettrace.bpf.o: $(BPF_OBJECTS)
	$(BPFTOOL) gen object $@ $^

$(BUILD)/skel/nettrace.skel.h: $(BUILD)/nettrace.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name nettrace_bpf >$@

$(filter $(BUILD)/user/capture/%,$(USER_OBJECTS)): $(SKELETON)

$(patsubst %.c,$(BUILD)/%.o,$(shell grep -l NETTRACE_VERSION $(USER_SOURCES))): Makefile

$(BUILD)/user/formats/svg.o: user/formats/flame.js user/formats/svg.js

$(BUILD)/user/formats/html.o: user/formats/flame.js $(wildcard user/formats/page/*)

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/nettrace: $(USER_OBJECTS) $(EXTRA_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

# One binary for any machine. It cannot load libraries, so it has no serve and no debuginfod.
# YAJL's static library has a name of its own, which pkg-config does not know.
static: $(BUILD)/nettrace-static

$(BUILD)/nettrace-static: user/util/library.c $(filter-out %/library.o,$(USER_OBJECTS))
	$(CC) $(USER_FLAGS) -DNETTRACE_STATIC $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -static -s $^ \
		$(patsubst -lyajl,-lyajl_s,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES))) \
		-liberty -lm -pthread -o $@

INSTALLED := $(BINDIR)/nettrace $(DATADIR)/man/man8/nettrace.8 \
	$(DATADIR)/bash-completion/completions/nettrace $(UNITDIR)/nettrace.service
DOCDIR := $(DATADIR)/doc/nettrace-profiler

install: all
	install -D -m 755 $(BUILD)/nettrace '$(DESTDIR)$(BINDIR)/nettrace'
	install -D -m 644 packaging/nettrace.8 '$(DESTDIR)$(DATADIR)/man/man8/nettrace.8'
	install -D -m 644 packaging/completion.bash \
		'$(DESTDIR)$(DATADIR)/bash-completion/completions/nettrace'
	install -D -m 644 packaging/nettrace.service '$(DESTDIR)$(UNITDIR)/nettrace.service'
	sed -i 's|/usr/bin/|$(BINDIR)/|' '$(DESTDIR)$(UNITDIR)/nettrace.service'
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' README.md CHANGELOG.md
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/docs' docs/*
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/packaging' packaging/*.yml

uninstall:
	$(RM) $(foreach file,$(INSTALLED),'$(DESTDIR)$(file)')
	$(RM) -r '$(DESTDIR)$(DOCDIR)'

deb: $(SKELETON)
	+packaging/make-deb $(BUILD) $(VERSION)

image: all
	packaging/make-image $(BUILD) $(VERSION)

clean:
	$(RM) -r $(BUILD)

include tests/rules.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)

.PHONY: all static install uninstall deb image clean
.DELETE_ON_ERROR:
