# shellcheck shell=bash
# The lab's Intel machine. QEMU's emulator has only AMD's virtualisation, and Bochs has VMX with EPT.

# The machine's clocks count instructions, so it sees nothing of this one's speed.
BOCHS_KHZ=200000

# CPUID claims a TSC of 3.5 GHz whatever its rate. A reboot must be a triple fault, which ends Bochs.
# The check of ftrace's functions would take over half of the kernel's boot.
BOCHS_APPEND="tsc_early_khz=$BOCHS_KHZ reboot=triple initcall_blacklist=ftrace_check_for_weak_functions"

# make_boot_disc DIRECTORY KERNEL INITRAMFS COMMAND_LINE: Bochs cannot load a kernel by itself.
make_boot_disc() {
	local tree=$1/disc

	mkdir "$tree"
	cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$tree/"
	cp "$2" "$tree/vmlinuz"
	cp "$3" "$tree/initrd"
	printf '%s\n' 'default lab' 'label lab' 'kernel vmlinuz' "append initrd=initrd $4" >"$tree/isolinux.cfg"
	xorriso -report_about sorry -as mkisofs -o "$1/disc.iso" -b isolinux.bin -no-emul-boot \
		-boot-load-size 4 -boot-info-table "$tree"
}

# The machine has no NIC.
bochs_settings() {
	cat <<-EOF
		cpu: model=corei7_skylake_x, count=1, ips=${BOCHS_KHZ}000, ignore_bad_msrs=1, reset_on_triple_fault=0
		clock: sync=none, time0=utc
		memory: guest=512, host=512
		ata0-master: type=cdrom, path=disc.iso, status=inserted
		boot: cdrom
		display_library: term
		sound: driver=dummy
		speaker: enabled=0
		com1: enabled=1, mode=file, dev=console
		com2: enabled=1, mode=file, dev=stdout
		com3: enabled=1, mode=file, dev=stderr
		com4: enabled=1, mode=file, dev=status
		panic: action=fatal
		error: action=ignore
		info: action=ignore
	EOF
}

# run_bochs DIRECTORY SECONDS KERNEL INITRAMFS COMMAND_LINE: takes the shell's place. The serial ports
# go to files in DIRECTORY.
run_bochs() {
	make_boot_disc "$1" "$3" "$4" "$BOCHS_APPEND $5"
	cd "$1" || exit
	bochs_settings >bochsrc
	# Debian's build starts in its debugger, and its display needs a terminal.
	printf '%s\n' continue quit >debugger
	TERM=vt100 SHELL=/bin/sh exec timeout --foreground --kill-after 5 "$2" unshare --net \
		script -qec 'exec bochs -q -f bochsrc -rc debugger' /dev/null
}
