# shellcheck shell=bash
# The lab's kernels, and their initramfs.

# The suite, the architecture and the metapackage, which follows the versions as they move.
declare -A KERNELS=(
	[5.10]="bullseye amd64 linux-image-amd64"
	[6.1]="bookworm amd64 linux-image-amd64"
	[6.12]="bookworm amd64 linux-image-6.12-amd64"
	[newest]="sid amd64 linux-image-amd64"
	[rt]="bookworm amd64 linux-image-6.12-rt-amd64"
	[frames]="bookworm amd64 linux-source-6.12"
	[arm64]="bookworm arm64 linux-image-6.12-arm64"
)

depends_on() {
	apt-cache "${APT[@]}" depends "$1" | awk -v wanted="^linux-($2)-" '$2 ~ wanted { print $2 }'
}

# Newer kernels come in parts.
download_kernel() {
	local suite=$1 arch=$2 metapackage=$3 image parts

	open_archive "$suite" "$arch"
	image=$(depends_on "$metapackage" image)
	[[ $image ]] || die "Debian's $suite has no $metapackage"
	mapfile -t parts < <(depends_on "$image" 'base|binary|modules')
	apt-get "${APT[@]}" -qq download "$image" "${parts[@]}"
}

# The boot protocol's header says where the compressed ELF file is; its last word is its size.
unpack_vmlinux() {
	local image=$1 sectors offset length unpack=xz

	sectors=$(od -An -tu1 -j $((0x1f1)) -N1 "$image")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
	offset=$((offset + (sectors + 1) * 512))
	[[ $(od -An -tx4 -j "$offset" -N4 "$image") != *fd2fb528 ]] || unpack=zstd
	dd if="$image" bs=1M iflag=skip_bytes,count_bytes skip="$offset" count=$((length - 4)) \
		status=none | "$unpack" -d
}

make_kernel() {
	local package release

	download_kernel "$@"
	mkdir -p package result/lib
	for package in ./*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x -C package --exclude={gpu,media,sound,wireless}
	done
	mv "$(find package -type f \( -name 'vmlinuz-*' -o -name vmlinuz \) -print -quit)" result/vmlinuz
	mv "$(find package -maxdepth 3 -path '*/lib/modules')" result/lib/
	release=$(ls result/lib/modules)
	# A guest boots sooner from an image that is not compressed, as arm64's already is.
	if [[ $2 == arm64 ]]; then
		ln result/vmlinuz result/vmlinux
	else
		unpack_vmlinux result/vmlinuz >result/vmlinux
	fi
	depmod -b result "$release"
}

# Fills $LAB_CACHE/NAME with vmlinuz, vmlinux and lib/modules, unless that is done.
fetch_kernel() {
	local source make=make_kernel

	read -ra source <<<"${KERNELS[$1]}"
	[[ $1 != frames ]] || make=make_frames_kernel
	cached "$1" "$make" "${source[@]}"
}

# pack_initramfs KERNEL_DIRECTORY TREE INIT MODULE...
# Prints TREE as an archive, with busybox, INIT, and the modules numbered in the order they load.
pack_initramfs() {
	local kernel=$1 tree=$2 init=$3 n=10 module copy
	shift 3

	mkdir -p "$tree"/{bin,dev,modules,proc,sys,tmp}
	cp "$(PATH=${LAB_ROOT-}/bin:${LAB_ROOT-}/usr/bin command -v busybox)" "$tree/bin/"
	cp "$init" "$tree/init"
	(($# == 0)) || for module in $(modprobe -C /dev/null -d "$kernel" -S "$(ls "$kernel/lib/modules")" \
		--show-depends -a "$@" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
		copy=$tree/modules/$((n++))-${module##*/}
		xz -dcf "$module" >"${copy%.xz}"
	done
	(cd "$tree" && find . | cpio --quiet -o -H newc)
}
