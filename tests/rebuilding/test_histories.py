"""Random histories in real folders: whatever is called exact must be the real file."""

import os
import shlex
from random import Random

import pytest

from tests.rebuilding.agents import Claude, Codex, World

SEEDS = int(os.environ.get("RECOVER_FAST_SEEDS", "120"))
NAMES = ("a.py", "b.py", "src/a.py", "src/c d.txt", "lib/e.md", "Makefile", "é.txt")
PLACES = (*NAMES, "src", "lib", "src/", "new", "no/where.txt", "../out.txt", "./src/../b.py")
WORDS = ("one", "two", "", "  ", "\t", "$V", "\\n", "\\", "'", '"', "%s", "é", "#", "EOF", " EOF")
RARE_WORDS = ("`echo x`", "$(echo y)", "*", "-n", "!", "{a,b}", "\\$", "$", "~", "a\\\nb", ";")

PLAIN = (
    "cat > {a} <<'EOF'\n{text}\nEOF",
    "cat <<EOF >> {a}\n{text}\nEOF",
    'cat <<-"EOF" > {a}\n\t{text}\n\tEOF',
    "cat <<'EOF' | tee {a} {b} > /dev/null\n{text}\nEOF",
    "tee -a {a} <<'EOF'\n{text}\nEOF",
    "cat <<'EOF' > {a} && cp {a} {b}\n{text}\nEOF",
    "echo {quoted} > {a}",
    'echo "{word}" {word} >> {a}',
    "echo -n {quoted} >{a}",
    "echo -e {quoted} >> {a} more",
    "printf {quoted} > {a}",
    "printf '%s\\n' {quoted} {quoted} >> {a}",
    "cat {a} {b} > {c}",
    "cat {a} >> {b}",
    "cat < {a} > {b}",
    "cat <<< {quoted} > {a}",
    "cat {a} | tee {b}",
    "cp {a} {b}",
    "cp -r {a} {b}",
    "cp {a} {b} {c}",
    "mv {a} {b}",
    "mv {a} {b} 2>/dev/null",
    "rm {a}",
    "ls | xargs wc -l",
    "awk '{{print $1}}' {a}",
    "rm -rf {a} {b}",
    "mkdir -p src lib",
    "mkdir new",
    "touch {a}",
    ": > {a}",
    "cd src",
    "cat {a}",
    "sed -n '1,3p' {a}",
    "sed -n '3,9p' {a}",
    "ls > /dev/null",
    "grep -q one {a}",
    "[ -f {a} ]",
    "X=1",
    "true",
    "false",
)
UNREADABLE = (
    "sed -i 's/one/two/' {a}",
    "sed -i 's/o/0/g' *.py",
    "sort -o {a} {a}",
    "perl -pi -e 's/two/2/' {a}",
    "seq 3 > {a}",
    "ls missing 2> {a}",
    "echo $V >> {a}",
    "echo x > $V.txt",
    "for f in *.py; do echo x >> $f; done",
    "for i in 1 2; do echo x >> {a}; done",
    "(cd src && echo x > a.py)",
    "{{ echo x; echo y; }} > {a}",
    "if [ -f {a} ]; then rm {b}; fi",
    "echo $(echo x > {a})",
    "bash -c 'echo z >> a.py'",
    "find . -name '*.md' -delete",
    "rm -f src/*",
    "cp *.py src",
    "cp -n {a} {b}",
    "ln -f {a} {b}",
    "truncate -s 2 {a}",
    "awk '{{print $1 > \"b.py\"}}' {a}",
    "echo a.py | xargs rm",
    "find . -name a.py -exec cat {{}} + -exec rm {{}} +",
    "! echo x > {a}",
    "echo x > {a} > {b}",
    "echo x | cat > {a}",
    "set -e",
    "exit 0",
    "X=1 echo x >| {a}",
)


class History:
    def __init__(self, world, seed):
        self.world, self.random = world, Random(seed)
        self.unreadable = self.random.choice((0, 0.05, 0.3))
        world.shell("mkdir src lib; printf 'one\\ntwo\\nthree\\nfour\\n' | tee a.py > src/a.py")
        self.claudes = [Claude(world), Claude(world, terse=True)]
        self.codex = Codex(world)

    def word(self):
        return self.random.choice(RARE_WORDS if self.random.random() < 0.1 else WORDS)

    def text(self):
        lines = range(self.random.randint(1, 5))
        return "\n".join(self.word() + self.word() for _ in lines)

    def command(self):
        choice, script = self.random.choice, ""
        for _ in range(choice((1, 1, 1, 2, 3))):
            if script:
                script += "\n" if "<<" in script else choice((" && ", " && ", "; ", " || ", "\n"))
            form = choice(UNREADABLE if self.random.random() < self.unreadable else PLAIN)
            paths = {key: shlex.quote(choice(choice((NAMES, NAMES, PLACES)))) for key in "abc"}
            quoted = shlex.quote(self.text())
            script += form.format(text=self.text(), quoted=quoted, word=self.word(), **paths)
        return script

    def step(self):
        choice = self.random.choice
        claude, name = choice(self.claudes), choice(NAMES)
        old, new = choice(("one", "two", "é", "\n")), self.word() + "x"
        match choice("rrrrrrwweeepplllbf"):
            case "r":
                choice((claude, self.codex)).run(self.command())
            case "w":
                claude.write(name, self.text() + choice(("", "\n")))
            case "e":
                options = {key: choice((True, False)) for key in ("everywhere", "keeps_original")}
                claude.edit(name, old, new, **options)
            case "p":
                self.codex.edit(name, old, new)
            case "l":
                claude.read(name, *choice(((), (1, 2), (3, 2), (3, 50))))
            case "b":
                claude.back_up(name)
            case "f":
                self.claudes.append(claude.fork())


@pytest.mark.parametrize("batch", range(4))
def test_each_file_called_exact_is_the_real_one(tmp_path, batch):
    exact = 0
    for seed in range(batch, SEEDS, 4):
        world = World(tmp_path.resolve() / str(seed))
        history = History(world, seed)
        for _ in range(3):
            for _ in range(history.random.randint(3, 12)):
                history.step()
            # The folder is put away, so that the answer can come from the transcripts alone.
            real = world.project.rename(world.project.with_name("real"))
            for file in world.rebuilt().values():
                if file.exact:
                    path = real / file.path
                    actual = path.read_bytes() if path.is_file() else None
                    assert file.content == actual, f"seed {seed}: {file.path}"
                    exact += 1
            real.rename(world.project)
    assert exact > SEEDS // 4, "doubting everything would pass too"
