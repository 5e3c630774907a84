"""Generated commands in a real bash: whatever is called exact is the file that bash left.

What bash runs stays in the folder however its quotes pair up: a slash or a dot occurs only in
the fixed names of `_PATHS`, and no expansion comes right before one. Freely damaged commands are
only recorded, never run.
"""

from fuzz.damage import damaged
from tests.rebuilding.agents import Claude, Codex, World

QUICK = 120
_PATHS = ("a.py", "b.py", "src/a.py", "'c d.txt'", '"é.md"', "c\\ d.txt", "src", "src/", "new")
_PATHS += ("./a.py", "src/../b.py", "*.py", "a''.py", "no/where.txt", "-", "{a,b}.py")
_PIECES = ("one", "two", " ", "é", "\\n", "%s", "%%", "\\", "\\\\", "\\t", "\t", "\n", "\\\n")
_PIECES += ("#", "EOF", "-n", "-e", "-", "--", "=", "1", "2", "$V", "$", "\\$", "!", "*", "?")
_PIECES += (
    "'",
    '"',
    '\\"',
    "[",
    "]",
    "{",
    "}",
    "{}",
    ",",
    "~",
    ":",
    "\r",
    "\u00a0",
    "\f",
    "`",
    ";",
)
_QUOTES = ("'{}'", '"{}"', "{}", "{}", "$'{}'")
_WRITES = (">", "> ", " > ", " > ", " >> ", " >> ", " >| ", " 1> ", " 2> ", " &> ", " &>> ", " >& ")
_EXTRAS = (" 2>&1", " >&2", " 2>/dev/null", " >/dev/null", " </dev/null", " >&-", " # one", " \\\n")
_JOINERS = (" && ", "; ", "\n", " || ", " | ", " &&\n", ";", "&&", " |& ")
_MARKERS = ("'EOF'", "EOF", '"EOF"', "\\EOF", "E'O'F", " EOF")
_FILE_PROGRAMS = ("cat", "cp", "mv", "rm", "tee", "tee -a", "touch", "cp -r", "rm -rf", "mv -f")
_FILE_PROGRAMS += ("mkdir -p", "cp --", "sed -n 1,2p", "sed -i s,one,two,", "head -n 1", "cat -")
_OTHERS = ("true", "false", ":", "cd src", "set -e", "exit 0", "V=1", "set -o pipefail", "set -u")
_AROUND = ("( {} )", "{{ {}; }}", "if true; then {}; fi", "! {}", "V=2 {}", "echo $( {} )")


class _World(World):
    def shell(self, command, cwd=None):
        return super().shell(f"ulimit -f 1024; {command}", cwd)  # A file may be fed to itself.


def check(choices, folder):
    world = _World(folder / "world")
    claude = Claude(world, terse=choices.one_in(2))
    for name in ("a.py", "b.py", "src/a.py"):
        claude.write(name, f"one\ntwo\n{name}\n")
    if choices.one_in(5):
        for _ in choices.some(8):
            command = damaged(_script(choices).encode(), choices).decode(errors="replace")
            claude.answer(claude.call("Bash", command=command))
        world.rebuilt()
        return

    agent = Codex(world) if choices.one_in(2) else claude
    scripts = [_script(choices) for _ in choices.some(2)]
    for script in scripts:
        agent.run(script)
    # The folder is put away, so that the answer can come from the transcripts alone.
    real = world.project.rename(world.project.with_name("real"))
    for file in world.rebuilt().values():
        if file.exact:
            path = real / file.path
            actual = path.read_bytes() if path.is_file() else None
            assert file.content == actual, (scripts, file.path, file.content, actual)


def _script(choices):
    script, documents = "", ""
    for number in choices.some(3):
        joiner = choices.choice(_JOINERS) if number else ""
        if documents and "\n" in joiner:
            joiner, documents = joiner + documents, ""
        command = _command(choices)
        if choices.one_in(12):
            command = choices.choice(_AROUND).format(command)
        elif command.startswith(("cat", "tee")) and choices.one_in(2):
            command += f" {choices.choice(('<<', '<<-'))}{choices.choice(_MARKERS)}"
            documents += f"{_text(choices)}\n{_text(choices)}\nEOF\n"
        script += joiner + command
    return f"{script}\n{documents}" if documents else script


def _command(choices):
    match choices.randrange(8):
        case 0 | 1 | 2:
            program = choices.choice(("echo", "echo -n", "echo -e", "printf", "printf '%s\\n'"))
            words = [program, *(_word(choices) for _ in choices.some(2))]
        case 3:
            words = [choices.choice(("cat", "cat", f"cat <<< {_word(choices)}", "cat < a.py"))]
        case 4:
            return choices.choice(_OTHERS)
        case _:
            paths = [choices.choice(_PATHS) for _ in range(choices.choice((1, 2, 2, 3)))]
            words = [choices.choice(_FILE_PROGRAMS), *paths]
    prints = words[0].startswith(("echo", "printf", "cat"))
    for _ in range(choices.choice((1, 1, 1, 1, 0, 2) if prints else (0, 0, 0, 1))):
        at = choices.randrange(len(words)) if choices.one_in(4) else -1
        words[at] += choices.choice(_WRITES) + choices.choice(_PATHS)
    return " ".join(words) + (choices.choice(_EXTRAS) if choices.one_in(6) else "")


def _word(choices):
    return "".join(choices.choice(_QUOTES).format(_text(choices)) for _ in choices.some(2))


def _text(choices):
    return "".join(choices.choice(choices.choice((_PIECES[:6], _PIECES))) for _ in choices.some(3))
