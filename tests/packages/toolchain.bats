#!/usr/bin/env bats
# A newer clang, gcc and libbpf. scripts/test runs this with --all-kernels.

load ../lib/common
load ../lib/roots

@test "Debian 13 builds it without a warning, and that build traces" {
	add_network
	new_root trixie
	install_from_clone WERROR=1
	assert_traces_in_root /usr/local/bin/nettrace
	start_callchain "$BATS_TEST_TMPDIR/vmm"
	must bash -c "$(declare -f in_root); ROOT=$ROOT in_root nettrace --iface eth4 --pid $! \
		-m all,calls --slower-than 1ms -d 100ms --format text"
}
