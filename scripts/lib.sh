# Shared by the scripts beside it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The Debian packages that the files in scripts/packages/NAME list, for each NAME.
listed_packages() {
  local name
  for name; do sed 's/#.*//' "$root/scripts/packages/$name"/*.txt; done
}

# Installs those of them that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    return # another distribution: CMake names what it lacks
  fi
  local package installed missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
  for package in $(listed_packages "$@"); do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    echo "Installing ${missing[*]}" >&2
    as_root apt-get -qq update </dev/null >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y \
      --no-install-recommends "${missing[@]}" </dev/null >&2
  fi
}

# build NAME [CMAKE_OPTION]...: brings build/NAME up to date, and is silent unless that fails.
build() {
  local folder=$root/build/$1
  shift
  mkdir -p "$folder"
  (
    flock 9
    if [[ ! -f $folder/build.ninja ]]; then
      echo "Building in ${folder#"$root"/}" >&2
      cmake -S "$root" -B "$folder" -G Ninja "$@" >"$folder/log" 2>&1 || { cat "$folder/log" >&2; exit 1; }
    fi
    ninja -C "$folder" >"$folder/log" 2>&1 || { cat "$folder/log" >&2; exit 1; }
  ) 9>"$folder/lock" </dev/null
}
