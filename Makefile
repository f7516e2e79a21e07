# `make` builds build/nettrace. The other targets serve scripts/test.

BUILD ?= build
CLANG ?= clang
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
# Debian keeps bpftool in /usr/sbin, which is not on a user's PATH.
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
CFLAGS ?= -O2 -g

VERSION := 0.1.0
LIBRARIES := jansson libbpf libdw libelf liblzma libmnl ncursesw zlib
MACHINE := $(shell $(CC) -dumpmachine)
ARCH := $(if $(filter aarch64%,$(MACHINE)),arm64,x86)

# scripts/test passes WERROR=1; a newer compiler's new warning must not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes $(if $(WERROR),-Werror)
C_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Wmissing-prototypes
USER_FLAGS := $(C_FLAGS) -DNETTRACE_VERSION='"$(VERSION)"' -Iuser -I. -isystem $(BUILD)/skel \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
BPF_FLAGS := -std=gnu11 -target bpf -O2 -g -D__TARGET_ARCH_$(ARCH) $(WARNINGS) \
	-Wno-unused-parameter -Ivmlinux $(shell $(PKG_CONFIG) --cflags libbpf)
# libiberty has the demanglers, and no pkg-config file.
LDLIBS += $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -ldl -lm

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
USER_SOURCES := $(wildcard user/*/*.c)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
TOOL_SOURCES := $(filter-out $(if $(filter x86,$(ARCH)),,%/tinyvm.c),$(wildcard tests/tools/*.c))
BENCH_SOURCES := $(wildcard tests/bench/*.c)
FILTER_SOURCES := $(wildcard tests/programs/*.bpf.c)
PROGRAM_SOURCES := $(filter-out $(FILTER_SOURCES),$(wildcard tests/programs/*.c))

BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o)
# The folders that read untrusted files, and those below them.
SANITIZED_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o, \
	$(wildcard $(patsubst %,user/%/*.c,formats symbols profile util)))
PROGRAMS := $(addprefix $(BUILD)/programs/,stacks stacks-fixed plugin.so plugin-mini.so \
	$(if $(filter x86,$(ARCH)),diskload.img) $(notdir $(FILTER_SOURCES:.c=.o)))
SKELETON := $(BUILD)/skel/nettrace.skel.h

all: $(BUILD)/nettrace
unit: $(UNIT_SOURCES:tests/%.c=$(BUILD)/%) programs
tools: $(TOOL_SOURCES:tests/%.c=$(BUILD)/%)
programs: $(PROGRAMS)
bench: $(addprefix $(BUILD)/bench/,paired cost switch.so)

$(BUILD)/bpf/%.o: bpf/%.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/nettrace.bpf.o: $(BPF_OBJECTS)
	$(BPFTOOL) gen object $@ $^

$(SKELETON): $(BUILD)/nettrace.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name nettrace_bpf >$@

$(filter $(BUILD)/user/capture/%,$(USER_OBJECTS)): $(SKELETON)

$(BUILD)/user/formats/svg.o: user/formats/svg.js

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/nettrace: $(USER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libnettrace.a: $(filter-out %/main.o,$(USER_OBJECTS))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/unit/%: tests/unit/%.c $(BUILD)/libnettrace.a
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -MMD -MP $< $(BUILD)/libnettrace.a \
		$(LDLIBS) -lcmocka -o $@

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/libnettrace.a: $(SANITIZED_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(filter $(BUILD)/unit/fuzz_%,$(UNIT_SOURCES:tests/%.c=$(BUILD)/%)): $(BUILD)/unit/%: \
		tests/unit/%.c $(BUILD)/sanitized/libnettrace.a
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(SANITIZE) $(LDFLAGS) -MMD -MP $< \
		$(BUILD)/sanitized/libnettrace.a $(LDLIBS) -lcmocka -o $@

# Static, so that the lab's guests can run them too.
TOOL_FLAGS = -O2 -g -static -pthread -fno-omit-frame-pointer
$(BUILD)/tools/%: tests/tools/%.c
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) -MMD -MP $< $(TOOL_FLAGS) -o $@

$(BUILD)/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) -O2 -MMD -MP $< -lm -o $@

$(BUILD)/bench/switch.so: tests/bench/switch.c
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) -O2 -MMD -MP -fPIC -shared $< -lbpf -pthread -o $@

# Built as distributions build, for the unwinder to walk.
PROGRAM_FLAGS = $(C_FLAGS) -O2 -g -fomit-frame-pointer -Wl,--build-id
$(BUILD)/programs/stacks: LINKAGE = -fPIE -pie
$(BUILD)/programs/stacks-fixed: LINKAGE = -fno-PIE -no-pie
$(BUILD)/programs/stacks $(BUILD)/programs/stacks-fixed: tests/programs/stacks.c \
		tests/programs/program.h
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_FLAGS) $(LINKAGE) -rdynamic -pthread $< -ldl -o $@

$(BUILD)/programs/plugin.so: tests/programs/plugin.c tests/programs/program.h
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_FLAGS) -fPIC -shared $< -o $@

# Stripped as Fedora strips: with MiniDebugInfo, and a link to a debug file that is not installed.
$(BUILD)/programs/plugin-mini.so: $(BUILD)/programs/plugin.so
	$(OBJCOPY) --only-keep-debug $< $@.symbols
	$(OBJCOPY) --strip-debug $@.symbols
	xz --force $@.symbols
	$(OBJCOPY) --strip-all --add-section .gnu_debugdata=$@.symbols.xz \
		--add-gnu-debuglink=$@.symbols.xz $< $@
	$(RM) $@.symbols.xz

$(BUILD)/programs/%.bpf.o: tests/programs/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c $< -o $@

$(BUILD)/programs/diskload.img: tests/programs/diskload.s
	@mkdir -p $(@D)
	$(AS) $< -o $@.o
	$(OBJCOPY) -O binary -j .text $@.o $@

# One target a file, so that `make -j tidy` runs them side by side.
TIDY_USER := $(addprefix tidy/,$(USER_SOURCES) $(UNIT_SOURCES) $(TOOL_SOURCES) \
	$(PROGRAM_SOURCES) $(BENCH_SOURCES))
TIDY_BPF := $(addprefix tidy/,$(BPF_SOURCES) $(FILTER_SOURCES))
tidy: $(TIDY_USER) $(TIDY_BPF)
$(TIDY_USER): tidy/%: $(SKELETON)
	@clang-tidy --quiet $* -- $(USER_FLAGS)
$(TIDY_BPF): tidy/%:
	@clang-tidy --quiet $* -- $(BPF_FLAGS)

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/user/*/*.d $(BUILD)/sanitized/user/*/*.d)

.PHONY: all unit tools programs bench tidy clean $(TIDY_USER) $(TIDY_BPF)
.DELETE_ON_ERROR:
