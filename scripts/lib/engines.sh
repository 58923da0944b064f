# shellcheck shell=bash
# Browser engines that only Debian packages. Source setup.sh first.

launcher=(env)

launch() { exec "${launcher[@]}" "$@"; }

use_debian_packages() {
  local package
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) != installed ]] || continue
    say "installing $package with apt"
    locked "$WEBKILN_CACHE/apt.lock" install_from_apt "$package" || fail "apt could not install $package"
  done
}

# A display for what `launch` starts, and Mesa's software GPUs for OpenGL and Vulkan.
use_display() {
  use_debian_packages xvfb xauth libegl1 libgles2 libgl1-mesa-dri mesa-vulkan-drivers
  launcher=(xvfb-run --auto-servernum)
}

use_webkit() {
  use_debian_packages libwebkit2gtk-4.1-0
  WEBKILN_WEBKIT=$(dpkg-query --listfiles libwebkit2gtk-4.1-0 | grep '/MiniBrowser$') || fail "WebKitGTK has no MiniBrowser"
  export WEBKILN_WEBKIT
}
