"""Usage: tests/lab/lab COMMAND

  up [HOST...]           start the services and boot hosts (default: cp1 node1 node2)
  fresh [HOST...]        throw away all hosts and boot these empty
  reboot [HOST...]       shut down and boot (default: all)
  poweroff [HOST...]     shut down (default: all); `up` boots them again
  discard [HOST...]      throw hosts away (default: all)
  save NAME              shut all hosts down and keep a copy of their disks
  load NAME...           throw away all hosts and boot copies of the saved ones
  down                   stop everything; keep the cache and the exports
  clean                  stop everything and remove .lab
  ssh HOST [CMD...]      run a command on a host
  play PLAYBOOK [ARG...] run ansible-playbook with the lab's inventory
  run CMD...             run a command in the lab's network, with its inventory and tools
  registry wipe|fill     empty the registry, or push the lab's images
  kubernetes VERSION     add a version to the mirror
  tool NAME              print the path of a tool, fetching it when absent

The containers are cpN, etcdN and nodeN, with N from 1 to 30, and the virtual machines are vm1 to vm9. Before the hosts,
`up` and `fresh` take --topology NAME (flat, router, point-to-point or filtered) or, for virtual machines, --selinux.
"""

import os
import signal
import sys
from typing import NoReturn

from . import binaries, lifecycle, machine, network, processes, registry, remote, services
from .settings import LabError


def _become(command: list[str]) -> NoReturn:
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with network.outside():
        os.execvpe(command[0], command, remote.environment())


def _dispatch(argv: list[str]) -> int:
    match argv:
        case ["up" | "fresh" as command, "--topology", topology, *names]:
            (lifecycle.up if command == "up" else lifecycle.fresh)(*names, topology=topology)
        case ["up" | "fresh" as command, "--selinux", *names]:
            (lifecycle.up if command == "up" else lifecycle.fresh)(*names, selinux=True)
        case ["up", *names]:
            lifecycle.up(*names)
        case ["fresh", *names]:
            lifecycle.fresh(*names)
        case ["reboot", *names]:
            lifecycle.reboot(*names)
        case ["poweroff", *names]:
            lifecycle.poweroff(*names)
        case ["discard", *names]:
            lifecycle.discard(*names)
        case ["save", name]:
            lifecycle.save(name)
        case ["load", name, *more]:
            lifecycle.load(name, *more)
        case ["down"]:
            lifecycle.down()
        case ["clean"]:
            lifecycle.clean()
        case ["ssh", name, *words]:
            _become(remote.ssh_command(name, *words))
        case ["play", playbook, *arguments]:
            _become(remote.run_command(*remote.play_command(playbook, *arguments)))
        case ["run", program, *arguments]:
            if not services.are_up():
                lifecycle.start_services()
            _become(remote.run_command(program, *arguments))
        case ["registry", "wipe"]:
            registry.wipe_registry()
        case ["registry", "fill"]:
            registry.fill_registry()
        case ["kubernetes", version]:
            binaries.add_kubernetes(version)
        case ["tool", name]:
            print(binaries.tool(name))
        case _:
            sys.stderr.write(__doc__)
            return 2
    return 0


def main(argv: list[str]) -> int:
    if argv in (["-h"], ["--help"], ["help"]):
        sys.stdout.write(__doc__)
        return 0
    try:
        machine.require_root()
        os.umask(0o022)
        return _dispatch(argv)
    except LabError as error:
        processes.say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
