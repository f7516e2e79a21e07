# shellcheck shell=bash
# Fetches the lab's kernels from Debian and unpacks them into a cache. None is ever installed.

LAB_CACHE=$(realpath -m "${LAB_CACHE:-/var/cache/nettrace-lab}")

# The suite, the architecture and the metapackage, which follows the versions as they move.
declare -A KERNELS=(
	[6.1]="bookworm amd64 linux-image-amd64"
	[6.12]="bookworm amd64 linux-image-6.12-amd64"
)

# Prints the address of the archive with this label in the machine's apt configuration.
configured_mirror() {
	# shellcheck disable=SC2016 # apt expands it.
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n '1s,/*$,,p'
}

debian_sources() {
	local suite=$1 options='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local mirror security

	mirror=${LAB_MIRROR:-$(configured_mirror Debian)}
	if [[ -z $mirror && -f /usr/sbin/debootstrap ]]; then
		mirror=$(sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap)
	fi
	[[ $mirror ]] || die "apt knows no Debian mirror: name one in LAB_MIRROR"
	security=$(configured_mirror Debian-Security)

	echo "deb $options $mirror $suite main"
	# Newer kernels for a stable suite appear only here, and a minimal root does not list it.
	echo "deb $options ${security:-$mirror-security} $suite-security main"
}

# Downloads the image into the working directory, leaving the machine's own apt state alone.
download_kernel() {
	local suite=$1 arch=$2 metapackage=$3 image
	local apt=(-o "Dir::State=$PWD" -o "Dir::State::status=/dev/null" -o "Dir::Cache=$PWD"
		-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
		-o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
		-o Acquire::Languages=none -o Acquire::Retries=3 -o APT::Sandbox::User=root)

	mkdir -p lists/partial
	debian_sources "$suite" >sources.list
	apt-get "${apt[@]}" -qq update
	image=$(apt-cache "${apt[@]}" depends "$metapackage" | awk '/Depends: linux-image/ { print $2 }')
	[[ $image ]] || die "Debian's $suite has no $metapackage"
	apt-get "${apt[@]}" -qq download "$image"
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

unpack_kernel() {
	local release

	mkdir package kernel
	dpkg-deb --fsys-tarfile ./*.deb | tar -x -C package --exclude={gpu,media,sound,wireless}
	release=$(basename package/boot/vmlinuz-* | cut -d- -f2-)
	mkdir kernel/lib
	mv "$(find package -maxdepth 3 -path '*/lib/modules')" kernel/lib/
	mv package/boot/vmlinuz-* kernel/vmlinuz
	unpack_vmlinux kernel/vmlinuz >kernel/vmlinux
	depmod -b kernel "$release"
}

# Fills $LAB_CACHE/NAME with vmlinuz, vmlinux and lib/modules, unless that is done.
fetch_kernel() (
	local name=$1 source

	mkdir -p "$LAB_CACHE"
	exec {lock}<"$LAB_CACHE"
	flock "$lock"
	[[ ! -d $LAB_CACHE/$name ]] || return 0

	say "fetching Debian's $name kernel into $LAB_CACHE"
	scratch=$(mktemp -d "$LAB_CACHE/partial.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch" || return
	read -ra source <<<"${KERNELS[$name]}"
	download_kernel "${source[@]}" >&2
	unpack_kernel
	mv kernel "$LAB_CACHE/$name"
)

# pack_initramfs KERNEL_DIRECTORY TREE INIT MODULE...
# Prints TREE as an archive, with busybox, INIT, and the modules numbered in the order they load.
pack_initramfs() {
	local kernel=$1 tree=$2 init=$3 n=10 module copy
	shift 3

	mkdir -p "$tree"/{bin,dev,modules,proc,sys,tmp}
	cp "$(command -v busybox)" "$tree/bin/"
	cp "$init" "$tree/init"
	for module in $(modprobe -C /dev/null -d "$kernel" -S "$(ls "$kernel/lib/modules")" \
		--show-depends -a "$@" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
		copy=$tree/modules/$((n++))-${module##*/}
		xz -dcf "$module" >"${copy%.xz}"
	done
	(cd "$tree" && find . | cpio --quiet -o -H newc)
}
