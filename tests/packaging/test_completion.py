"""Completion, typed into interactive shells on a terminal."""

import fcntl
import json
import os
import pathlib
import re
import select
import shlex
import shutil
import termios
import unittest

import tap
from installed import needs
from product import EXPORTER, PATIENCE, PCSAMP_CUBIN, PCSAMPCTL, PCSAMPD, ROOT, ProductTest

SCRIPTS = ROOT / "packaging/completion"
BASH_COMPLETION = pathlib.Path("/usr/share/bash-completion/bash_completion")
TAB = "\t"
INSERT_ALL = "\x07"
REPORT = "\x18\x12"  # prints the line between < and >, and clears it

BASH_KEYS = r"""
report() { printf '\n%s<%s>%s\n' LINE "$READLINE_LINE" END; READLINE_LINE=; }
bind -x '"\C-x\C-r": report'
bind '"\C-g": insert-completions'
"""
ZSH_KEYS = r"""
report() { printf '\n%s<%s>%s\n' LINE "$BUFFER" END; BUFFER=; zle reset-prompt; }
insert-all() { _main_complete; compstate[insert]=all; compstate[list]=; }
zle -N report
zle -C insert-all complete-word insert-all
bindkey -e '^X^R' report '^G' insert-all
"""


class Completion:
    """The cases for every shell. A subclass has command(), which starts it."""

    def setUp(self):
        super().setUp()
        programs = self.directory / "bin"
        programs.mkdir()
        for program in (PCSAMPCTL, PCSAMPD, PCSAMP_CUBIN, EXPORTER):
            (programs / program.name).symlink_to(program)
        self.environment.update(PATH=f"{programs}:{os.environ['PATH']}", HOME=str(self.directory), TERM="dumb", INPUTRC="/dev/null", PCSAMP_SOCKET=self.socket)
        self.terminal, other_end = os.openpty()
        self.addCleanup(os.close, self.terminal)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
        self.spawn(*self.command(), **streams, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(other_end)
        self.read_until("ready> ")

    def read_until(self, pattern):
        seen = ""
        while not (match := re.search(pattern, seen)):
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE)[0], seen)
            seen += os.read(self.terminal, 65536).decode(errors="replace")
        self.assertNotRegex(seen, r"bash: |_pcsamp\w*:|_arguments:|pcsampctl: ")
        return match

    def type(self, keys):
        """Returns the line that the keys leave."""
        os.write(self.terminal, (keys + REPORT).encode())
        return self.read_until(r"LINE<(.*)>END(?s:.*)ready> ")[1]

    def offers(self, line):
        """All that is offered for the word that ends the line."""
        completed = self.type(line + INSERT_ALL)
        return set() if completed == line else {word.rstrip("=/") for word in shlex.split(completed[line.rindex(" ") :])}

    def help(self, *command):
        return self.execute(*command, "--help").out

    def commands(self):
        return re.findall(r"(?m)^  (\w+)", self.help("pcsampctl").split("Commands:")[1].split("\n\n")[0])

    def test_the_commands_are_those_of_the_help(self):
        self.assertIn("annotate", self.commands())
        self.assertEqual(self.offers("pcsampctl "), set(self.commands()))
        self.assertEqual(self.type(f"pcsampctl --socket {self.socket} ann" + TAB), f"pcsampctl --socket {self.socket} annotate ")
        self.assertEqual(self.offers("pcsamp-cubin "), {"lines", "table"})
        self.assertEqual(self.offers("pcsampctl cubin "), {"add"})

    def test_the_options_are_those_of_the_help(self):
        for command in ["pcsampd", "pcsamp-cubin", "pcsamp-exporter", "pcsampctl", *(f"pcsampctl {name}" for name in self.commands())]:
            listed = re.findall(r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)", self.help(*command.split()))
            self.assertEqual(self.offers(f"{command} -"), {flag for pair in listed for flag in pair if flag}, command)

    def test_the_choices_are_those_that_the_program_takes(self):
        for option in ("top --by", "diff --by", "folded --value", "dump --layout"):
            refusal = self.ctl(*option.split(), "?", status=2).err
            self.assertEqual(self.offers(f"pcsampctl {option} "), set(re.search("one of (.*), not", refusal)[1].split(", ")))
        self.assertEqual(self.offers("pcsampctl start -t "), {"off", "continuous", "serialized"})
        self.assertEqual(self.type("pcsampctl top --by=k" + TAB), "pcsampctl top --by=kernel ")
        self.assertEqual(self.type("pcsampctl start --uid roo" + TAB), "pcsampctl start --uid root ")
        self.assertEqual(self.offers("pcsampctl top --limit "), set())

    def test_files_and_directories(self):
        (self.directory / "my profile.pb.gz").touch()
        (self.directory / "s-file").touch()
        (self.directory / "s-folder").mkdir()
        for start in ("pcsampctl top ", "pcsampctl top --label a=b ", "pcsampctl diff old ", "pcsampctl dump --output=", "pcsampctl cubin add ", "pcsamp-cubin lines ", "pcsampd --socket "):
            self.assertEqual(self.type(f"{start}my{TAB}"), rf"{start}my\ profile.pb.gz ")
        self.assertEqual(self.offers("pcsampctl annotate --source-path s-"), {"s-folder"})
        self.assertEqual(self.offers("pcsampctl status my"), set())

    def test_run_completes_the_command_of_the_job(self):
        (self.directory / "train.py").touch()
        for start in ("pcsampctl run ", "pcsampctl run --tag a=b -t off -- "):
            self.assertEqual(self.type(f"{start}pcsamp-cu{TAB}"), f"{start}pcsamp-cubin ")
            self.assertEqual(self.type(f"{start}job tra{TAB}"), f"{start}job train.py ")
        self.assertEqual(self.offers("pcsampctl run job --no-t"), set())

    def test_captures_come_from_the_daemon(self):
        self.assertEqual(self.offers("pcsampctl dump "), set())
        self.start_daemon()
        for name in ("night", "warm-up.2"):
            self.ctl("start", "--name", name)
        for command in ("stop", "dump -o file", "health --json", "top --capture"):
            self.assertEqual(self.offers(f"pcsampctl {command} "), {"night", "warm-up.2"})
        self.assertEqual(self.offers("pcsampctl stop night n"), set())

    def test_a_socket_on_the_line_wins(self):
        self.socket = str(self.directory / "other one")
        self.start_daemon()
        self.ctl("start", "--name", "there")
        self.assertEqual(self.offers("pcsampctl stop "), set())
        for line in (r"pcsampctl --socket other\ one stop ", "pcsampctl stop --socket='other one' ", r"~/bin/pcsampctl stop --socket ~/other\ one "):
            self.assertEqual(self.type(line + TAB), line + "there ")

    def test_nothing_typed_or_answered_is_run(self):
        names = ["$(touch ran)", "`touch ran`", "a;touch ran", "*", "-o", "a\ntouch ran", "\x1b[2J", "plain"]
        (self.directory / "status").write_text(json.dumps({"captures": [{"name": name} for name in names]}, indent=2))
        mock = self.directory / "bin/pcsampctl"
        mock.unlink()
        mock.write_text(f'#!/bin/sh\ncase "$*" in *status*) cat status ;; *) exec "{PCSAMPCTL}" "$@" ;; esac\n')
        mock.chmod(0o755)
        self.assertEqual(self.offers("pcsampctl stop "), {"plain"})
        for line in ("pcsampctl --socket $(>ran) stop ", "pcsampctl top --x[$(>ran)] ", "pcsampctl $(>ran) "):
            self.type(line + INSERT_ALL)
        self.assertFalse((self.directory / "ran").exists())


class Bash(Completion, ProductTest):
    def loading(self):
        return f"source '{SCRIPTS}/pcsampctl.bash'"

    def command(self):
        (self.directory / "rc").write_text(f"{self.loading()}\n{BASH_KEYS}\nPS1='ready> '\n")
        return "bash", "--noprofile", "--rcfile", "rc", "-i"


@unittest.skipUnless(BASH_COMPLETION.exists(), "bash-completion is not installed")
class BashCompletion(Bash):
    def loading(self):
        for name in ("pcsampctl", "pcsampd", "pcsamp-cubin"):
            (self.directory / "completions").mkdir(exist_ok=True)
            (self.directory / "completions" / name).symlink_to(SCRIPTS / "pcsampctl.bash")
        return f"BASH_COMPLETION_USER_DIR=~ BASH_COMPLETION_COMPAT_DIR=~/none; source {BASH_COMPLETION}"

    def test_the_command_of_the_job_has_its_own_completion(self):
        self.assertEqual(self.type("pcsampctl run --tag a=b -- pcsamp-cubin li" + TAB), "pcsampctl run --tag a=b -- pcsamp-cubin lines ")


@needs("zsh")
class Zsh(Completion, ProductTest):
    def command(self):
        (self.directory / "functions").mkdir()
        shutil.copy(SCRIPTS / "pcsampctl.zsh", self.directory / "functions/_pcsampctl")
        (self.directory / ".zshrc").write_text(f"fpath=(~/functions $fpath)\nautoload compinit\ncompinit -uD\n{ZSH_KEYS}\nPS1='ready> '\n")
        self.environment["ZDOTDIR"] = str(self.directory)
        return "zsh", "--no-globalrcs", "-i"


if __name__ == "__main__":
    tap.main()
