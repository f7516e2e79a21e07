# shellcheck shell=bash
# The lab's kernel with frame pointers. Debian has no such build, so it is made from Debian's source.

FRAMES_CONFIG=$PWD/tests/lab/frames.config

# configure_frames SOURCE: Kconfig silently drops an option whose dependencies are missing.
configure_frames() {
	local dropped

	make -s -C "$1" KCONFIG_ALLCONFIG="$FRAMES_CONFIG" allnoconfig
	dropped=$(grep ^CONFIG_ "$FRAMES_CONFIG" | grep -vxFf "$1/.config") || return 0
	die "this kernel or compiler lacks: $dropped"
}

# compile_frames SOURCE: into ./result, laid out as one of Debian's kernels is.
compile_frames() {
	make -s -C "$1" -j "$(nproc)" bzImage modules
	make -s -C "$1" INSTALL_MOD_PATH="$PWD/result" INSTALL_MOD_STRIP=1 modules_install
	rm result/lib/modules/*/build
	cp "$1/arch/x86/boot/bzImage" result/vmlinuz
	cp "$1/arch/x86/boot/compressed/vmlinux.bin" result/vmlinux
}

# make_frames_kernel SUITE ARCH SOURCE-PACKAGE
make_frames_kernel() {
	install_packages kernel
	open_archive "$1" "$2"
	apt-get "${APT[@]}" -qq download "$3"
	dpkg-deb -x ./*.deb package
	tar -xf "package/usr/src/$3.tar.xz"
	say "compiling a kernel, once"
	configure_frames "$3"
	compile_frames "$3"
}
