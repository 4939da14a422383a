"""A systemd unit that lets a node write to its home and nowhere else."""

import os
import sys
from pathlib import Path

from langedu.errors import InvalidError

_UNIT = """\
[Unit]
Description=LangEdu node
Wants=network-online.target
After=network-online.target time-sync.target

[Service]
User={user}
ExecStart="{python}" -P -m langedu.cli run --json --home "{home}"
SyslogIdentifier=langedu
Restart=on-failure
RestartSec=5
RestartPreventExitStatus={needs_operator}
KillMode=mixed
TimeoutStopSec=30
LimitNOFILE=16384
LimitCORE=0
UMask=0077
ReadWritePaths="{home}"
ProtectSystem=strict
ProtectHome=read-only
PrivateTmp=yes
PrivateDevices=yes
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target"""


def unit_for(home: Path) -> str:
    paths = {"python": sys.executable, "home": str(home.resolve())}
    for path in paths.values():
        if not path.isprintable() or set(path) & set("\"'\\%$"):
            raise InvalidError(f"systemd would misread {path!r}: use a plainer path")
    return _UNIT.format(user=home.owner(), needs_operator=os.EX_CONFIG, **paths)
