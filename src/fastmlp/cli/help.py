"""`--help`: commands in their order of use, and options under headings."""

import click

GENERAL = "Options"
HEADINGS = {
    "Columns of a table": ["--drop", "--categorical", "--text", "--weight"],
    "Scoring": ["--test", "--time", "--group", "--folds"],
    "Overriding the preset": ["--hidden", "--activation", "--optimizer", "--rate", "--batch-size", "--epochs"],
    "Pictures": ["--size", "--conv", "--loss", "--distortion"],
    "Where to train": ["--scheduler", "--device"],
    "Reading table files, if what is inferred is wrong": [
        "--sheet",
        "--sep",
        "--encoding",
        "--header",
        "--decimal",
        "--dates",
        "--missing",
        "--not-missing",
    ],
}


class WithHeadings(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading_of = {flag: heading for heading, flags in HEADINGS.items() for flag in flags}
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (GENERAL, *HEADINGS)}
        for option in self.get_params(ctx):
            record = option.get_help_record(ctx)
            if record and isinstance(option, click.Option):
                # Click's own text ends in the range of a number, written as [x>=1].
                sections[heading_of.get(option.opts[0], GENERAL)].append((record[0], option.help or ""))
        for heading, lines in sections.items():
            if lines:
                with formatter.section(heading):
                    formatter.write_dl(lines)


class InOrderOfUse(click.Group):
    command_class = WithHeadings

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)
