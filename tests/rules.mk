# What the tests and the benchmark need built. The Makefile includes this.

UNIT_SOURCES := $(wildcard tests/unit/*.c)
TOOL_SOURCES := $(filter-out $(if $(filter x86,$(ARCH)),,%vm.c %/oddring.c),$(wildcard tests/tools/*.c))
BENCH_SOURCES := $(wildcard tests/bench/*.c)
FILTER_SOURCES := $(wildcard tests/programs/*.bpf.c)
PROGRAM_SOURCES := $(filter-out $(FILTER_SOURCES) %/diskmix.c,$(wildcard tests/programs/*.c))

PROGRAMS := $(addprefix $(BUILD)/programs/,stacks stacks-fixed plugin.so plugin-mini.so \
	plugin-linked.so dwarf-names.so dwarf-attributes.so \
	$(if $(filter x86,$(ARCH)),diskload.img disktrickle.img biosload.img diskverify.img diskmix) \
	$(notdir $(FILTER_SOURCES:.c=.o)))

check: all unit programs
	@BUILD=$(BUILD) scripts/check

unit: $(UNIT_SOURCES:tests/%.c=$(BUILD)/%)
tools: $(TOOL_SOURCES:tests/%.c=$(BUILD)/%)
programs: $(PROGRAMS)
bench: $(addprefix $(BUILD)/bench/,paired cost switch.so)

$(BUILD)/libnettrace.a: $(filter-out %/main.o,$(USER_OBJECTS))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/unit/%: tests/unit/%.c $(BUILD)/libnettrace.a
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -MMD -MP $< $(BUILD)/libnettrace.a \
		$(LDLIBS) -lcmocka -o $@

# A build of its own, with the same BPF object.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
sanitized: $(SKELETON) programs
	@mkdir -p $(BUILD)/sanitized && ln -sfn ../programs $(BUILD)/sanitized/programs
	@$(MAKE) BUILD=$(BUILD)/sanitized SKELETON=$(SKELETON) CFLAGS='$(SANITIZE)' \
		EXTRA_OBJECTS=$(BUILD)/sanitized/tests/sanitizers.o all unit

$(BUILD)/tests/sanitizers.o: tests/sanitizers.c
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) -c $< -o $@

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
		tests/programs/program.h tests/tools/ready.h
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_FLAGS) $(LINKAGE) -rdynamic -pthread $< -ldl -o $@

$(BUILD)/programs/plugin.so: tests/programs/plugin.c tests/programs/program.h
	@mkdir -p $(@D)
	$(CC) $(PROGRAM_FLAGS) -fPIC -shared $< -o $@

$(BUILD)/programs/dwarf-%.so: tests/programs/dwarf.S
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wa,--noexecstack -D$* -o $@ $<

$(BUILD)/programs/plugin-linked.so: $(BUILD)/programs/plugin.so
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$< $< $@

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

$(BUILD)/programs/%.img: tests/programs/%.s
	@mkdir -p $(@D)
	$(AS) $< -o $@.o
	$(OBJCOPY) -O binary -j .text $@.o $@

$(BUILD)/programs/diskmix: tests/programs/diskmix.c
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) -O1 -m32 -mgeneral-regs-only -ffreestanding -fno-pie -fno-stack-protector \
		-fcf-protection=none -c $< -o $@.o
	$(LD) -m elf_i386 -z noseparate-code -Ttext-segment=0x100000 -e start $@.o -o $@

# One target a file, so that `make -j tidy` runs them side by side.
TIDY_USER := $(addprefix tidy/,$(USER_SOURCES) $(UNIT_SOURCES) $(TOOL_SOURCES) \
	$(PROGRAM_SOURCES) $(BENCH_SOURCES) tests/sanitizers.c)
TIDY_BPF := $(addprefix tidy/,$(BPF_SOURCES) $(FILTER_SOURCES))
tidy: $(TIDY_USER) $(TIDY_BPF)
$(TIDY_USER): tidy/%: $(SKELETON)
	@clang-tidy --quiet $* -- $(USER_FLAGS)
$(TIDY_BPF): tidy/%:
	@clang-tidy --quiet $* -- $(BPF_FLAGS)

.PHONY: check unit tools programs bench sanitized tidy $(TIDY_USER) $(TIDY_BPF)

# ESLint and tsc, for scripts/lint. They come from npm, because Debian 12's ESLint cannot parse ES2022.
js-tools: $(BUILD)/js/installed

$(BUILD)/js/installed: scripts/lib/js/package.json scripts/lib/js/package-lock.json
	install -D -m 644 -t $(@D) $^
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --cache cache
	touch $@

.PHONY: js-tools

$(BUILD)/programs/disktrickle.img: tests/programs/diskload.s
