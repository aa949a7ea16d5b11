# ./dev package gives it a version, the oldest glibc, and the tarball's tree.

# The files are stripped already, and the libraries that they carry are theirs alone.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.xzdio

Name: gfxdepot
Version: %{gfxdepot_version}
Release: 1
Summary: Distributes ROCm libraries to AMD GPU hosts and validates them
License: See /usr/share/doc/gfxdepot/licenses
AutoReqProv: no
# Every system has a glibc, so this refuses only an older one, and lets an image be built up from nothing.
Conflicts: glibc < %{oldest_glibc}
Recommends: ca-certificates

%description
A build is uploaded once. The server reads from its bytes which GPUs it can
run on. Each host's agent downloads only the code for its own GPUs, tests it
on them, and switches to it.

This package holds the server, the agent and the command line. Neither service
starts until it is enabled.

%install
mkdir -p '%{buildroot}'
cp -a '%{tree}' '%{buildroot}/usr'
cd '%{buildroot}/usr/share/gfxdepot/systemd'
sed -i 's|=/usr/local/bin/|=/usr/bin/|' ./*.service
install -Dm644 -t '%{buildroot}/usr/lib/systemd/system' ./*.service
install -Dm644 -t '%{buildroot}/etc/gfxdepot' ./*.conf
install -Dm644 sysusers '%{buildroot}/usr/lib/sysusers.d/gfxdepot.conf'
rm -r "$PWD"

# Lua needs no shell in the target. An upgrade restarts what is running, and starts nothing else.
%post -p <lua>
if posix.access("/usr/bin/systemd-sysusers", "x") then
  os.execute("/usr/bin/systemd-sysusers gfxdepot.conf")
end
if posix.access("/run/systemd/system") then
  os.execute("systemctl daemon-reload && systemctl try-restart gfxdepot-server.service gfxdepot-agent.service")
end

%preun -p <lua>
if tonumber(arg[2]) == 0 and posix.access("/run/systemd/system") then
  os.execute("systemctl disable --now gfxdepot-agent.service gfxdepot-server.service")
end

%files
%dir /etc/gfxdepot
%config(noreplace) /etc/gfxdepot/*.conf
/usr/bin/gfxdepot
/usr/lib/gfxdepot
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/libexec/gfxdepot
/usr/share/bash-completion/completions/*
/usr/share/doc/gfxdepot
/usr/share/fish/vendor_completions.d/*
/usr/share/gfxdepot
/usr/share/man/man1/*
/usr/share/zsh/site-functions/*
