"""Runs a static x86-64 program on a Skylake-X in Bochs, since qemu does not emulate AVX-512.

The machine boots Linux from a CD image and has no network device. The program's output leaves by
the serial port, into a file.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from replay_program import Replay, output_of, tool

# Bochs takes a gather for illegal if its indices are in one of the upper sixteen registers.
COMPILER_FLAGS = [f"-ffixed-xmm{number}" for number in range(16, 32)]

MACHINE = """
cpu: model=corei7_skylake_x, ips=100000000, reset_on_triple_fault=0
memory: guest=256, host=256
romimage: file=/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.txt
display_library: term
sound: driver=dummy
speaker: enabled=0
clock: sync=none
log: bochs.log
panic: action=fatal
"""

# Bochs reports a wrong size for the compacted register state, on which Linux turns off AVX.
BOOT = """
default replay
label replay
  kernel /vmlinuz
  append initrd=/initrd console=ttyS0,115200 quiet clearcpuid=xsaves,xsavec mitigations=off \
cryptomgr.notests panic=-1 reboot=t
"""

INIT = """#!/busybox sh
/program {arguments}
echo "status $?"
/busybox sleep 1
/busybox poweroff -f
"""


def run_in_bochs(folder, program, cases, isa):
    _write_boot_image(folder, program, cases, isa)
    (folder / "bochsrc").write_text(MACHINE)
    (folder / "debugger").write_text("continue\nquit\n")
    subprocess.run(
        [tool("bochs"), "-q", "-f", "bochsrc", "-rc", "debugger"],
        cwd=folder,
        env={**os.environ, "TERM": "vt100"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=1800,
    )
    serial = folder / "serial.txt"
    output = serial.read_text(errors="replace") if serial.exists() else ""
    status = re.search(r"^status (\d+)", output, re.MULTILINE)
    assert status, output + (folder / "bochs.log").read_text()[-2000:]
    return Replay(int(status[1]), output)


def _write_boot_image(folder, program, cases, isa):
    root, disc = folder / "root", folder / "disc"
    root.mkdir()
    disc.mkdir()
    for name, source in {"busybox": tool("busybox"), "program": program, "cases": cases}.items():
        shutil.copy(source, root / name)
    (root / "init").write_text(INIT.format(arguments=f"/cases {isa}"))
    (root / "init").chmod(0o755)
    names = "".join(f"{path.name}\n" for path in root.iterdir())
    output_of(
        tool("busybox"), "cpio", "-o", "-H", "newc", "-F", disc / "initrd", cwd=root, input=names
    )

    kernels = sorted(Path("/boot").glob("vmlinuz-*-cloud-amd64"))
    assert kernels, "linux-image-cloud-amd64 is not installed"
    shutil.copy(kernels[-1], disc / "vmlinuz")
    shutil.copy("/usr/lib/ISOLINUX/isolinux.bin", disc)
    shutil.copy("/usr/lib/syslinux/modules/bios/ldlinux.c32", disc)
    (disc / "isolinux.cfg").write_text(BOOT)
    output_of(
        tool("genisoimage"),
        *("-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"),
        *("-o", folder / "boot.iso", disc),
    )
