"""Run the examples of the docs, and write their output and figures back: python tools/manual.py

A `text` block holds what the example before it prints. A figure that a page shows from `images/` is the file of that
name which one of its examples wrote.
"""

import contextlib
import io
import re
import shlex
import shutil
import tempfile
import textwrap
from pathlib import Path

from click.testing import CliRunner
from PIL import Image

from rocframe._cli import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def lay_out(folder):
    """What examples find beside them in a clone."""
    for name in ("examples", "specs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("out"))


def _command(line):
    done = CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False, env={"COLUMNS": "100"})
    if done.exit_code:
        raise RuntimeError(f"rocframe {line}: {done.output}")
    return done.stdout


def refreshed(text):
    """Run a page's examples in the working directory, and give it with their output."""
    names, printed = {}, ""

    def run(found):
        nonlocal printed
        language, block = found.groups()
        if language == "text":
            return f"```text\n{printed.rstrip()}\n```"
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(textwrap.dedent(block), names)
            printed = output.getvalue()
        elif language == "yaml":
            Path("spec.yaml").write_text(block, "utf-8")
            printed = _command("apply spec.yaml")
        elif language == "console":
            printed = "".join(_command(line.removeprefix("$ rocframe")) for line in block.splitlines())
        return found[0]

    return _BLOCK.sub(run, text)


def figures(text):
    """Each image of a page that has been run, with the file that it is made from."""
    return {name: next(Path().rglob(name), None) for name in re.findall(r'src="[./]*images/([^"]+)"', text)}


if __name__ == "__main__":
    for page in PAGES:
        text = page.read_text("utf-8")
        if "```text" not in text and "images/" not in text:
            continue
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            lay_out(Path())
            page.write_text(refreshed(text), "utf-8")
            for name, made in figures(text).items():
                # A palette makes them a third of the size.
                Image.open(made).convert("RGB").quantize(64).save(ROOT / "docs/images" / name, optimize=True)
