"""The commands and their options. Nothing here may import a heavy library."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from ete_netreg import __version__
from ete_netreg.options import DECLARED

_FIT_EXAMPLE = 'fit network.enewick traits.csv "log(mass) ~ temperature"'
_PROCESSES = "such as bm, lambda or ou"
_PROCESS_FORMS = "NAME=VALUE fixes its parameter, and NAME=LOW,HIGH bounds it"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See {self.prog} --help.\n")


class _Command(_Parser):
    """Takes options between its arguments, where argparse would lose an optional TRAITS."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        found, unknown = self.parse_known_intermixed_args(args, namespace)
        if unknown:  # Here, so that the message names this command's help.
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return found, unknown


def build_parser() -> ArgumentParser:
    """The parser. Its result's `run` names the command's function, as "module:function"."""
    description = "Regression between species' traits on a phylogenetic network or tree."
    parser = _Parser("ete-netreg", **_help(description, _FIT_EXAMPLE))
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=_Command
    )

    def command(name: str, run: str, summary: str, example: str) -> ArgumentParser:
        own = commands.add_parser(name, help=summary, **_help(f"{summary.capitalize()}.", example))
        own.set_defaults(run=run)
        return own

    _fit(command("fit", "fit:fit", "fit a regression", _FIT_EXAMPLE))
    example = 'compare network.enewick traits.csv "y ~ x" --process bm --process ou'
    _compare(command("compare", "regressions:compare", "rank models for one formula", example))
    example = 'select network.enewick traits.csv "y ~ a + b + c" --show average'
    _select(command("select", "regressions:select", "choose among predictors", example))
    example = "signal network.enewick traits.csv -r mass -r length"
    _signal(command("signal", "regressions:signal", "measure phylogenetic signal", example))
    example = "impute network.enewick traits.csv -r mass -r length -o filled.csv"
    _impute(command("impute", "impute:impute", "fill the gaps in a table of traits", example))
    example = "info network.enewick traits.csv"
    _info(command("info", "info:info", "describe a network, and how a table matches it", example))
    example = "plot network.enewick traits.csv --trait mass -o network.pdf"
    _plot(command("plot", "networks:plot", "draw a network", example))
    example = "calibrate snaq.phy distances.csv --outgroup Out -o dated.enewick"
    _calibrate(command("calibrate", "networks:calibrate", "date a network by distances", example))
    example = "polytomy-study --trees pure_birth --sizes 50 --processes bm ou --replicates 20"
    _study(command("polytomy-study", "study:study", "simulate the effect of polytomies", example))
    return parser


def _help(description: str, example: str) -> dict[str, Any]:
    return {
        "description": description,
        "epilog": f"example:\n  ete-netreg {example}",
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _fit(parser: ArgumentParser) -> None:
    _one_process(_regression(parser))
    _family(parser)
    add = parser.add_argument_group("many fits").add_argument
    add("-r", "--response", action="append", metavar="TRAIT", help='repeat it, with FORMULA "~ x"')
    add("--all-networks", action="store_true", help="pool the fits on all of the file's networks")
    add("--burn-in", type=int, default=0, metavar="N", help="but leave out the first N")
    _jobs(parser)
    shown = "anova [TYPE], ratios, means NAME, pairs NAME, influence, test NAME [VALUE], shifts, "
    shown += "predictions or ancestors"
    add = _output(parser, "the fit")
    add("--show", nargs="+", metavar=("TABLE", "NAME"), help=f"in place of the summary: {shown}")
    add("--seed", type=int, default=0, help="for --show test (default: 0)")


def _select(parser: ArgumentParser) -> None:
    group = _regression(parser, "reml")
    _one_process(group)
    group.add_argument("--keep", action="append", metavar="TERM", help="a term that always stays")
    _family(parser)
    _jobs(parser)
    add = _output(parser, "the best models' terms")
    add("--show", choices=("models", "importance", "average"), default="models", help="the table")


def _signal(parser: ArgumentParser) -> None:
    _network(parser)
    _table(parser, is_needed=True)
    add = _model(parser, "tau", "within", "polytomies", "cov_type").add_argument
    what = 'a column, or such as "log(mass)"; repeat it for several'
    add("-r", "--response", action="append", required=True, metavar="TRAIT", help=what)
    add("--tau", type=float, default=0.5, help="held at this value (default: 0.5)")
    add("--replicates", type=int, default=999, metavar="N", help="for the tests (default: 999)")
    add("--seed", type=int, default=0, help="(default: 0)")
    _jobs(parser)
    _output(parser)


def _family(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("binary and count responses").add_argument
    add("--family", choices=("binomial", "poisson"), help="(default: a continuous response)")
    add("--link", choices=("logit", "probit", "log"), help="(default: logit, or log for counts)")
    add("--trials", metavar="COLUMN", help="of which the response counts the successes")
    add("--offset", metavar="COLUMN", help='on the link\'s scale, such as "log(hours)"')
    add("--free-tau", action="store_true", help="average over tau, which here is 0.5 otherwise")


def _impute(parser: ArgumentParser) -> None:
    _network(parser)
    _table(parser, is_needed=True)
    group = _model(parser, "se", "sd", "n")
    add = group.add_argument
    what = 'a column, or such as "log(mass)"; repeat it (default: all other columns of numbers)'
    add("-r", "--response", action="append", metavar="TRAIT", help=what)
    add("--predictors", default="1", metavar="FORMULA", help='such as "x + factor(group)"')
    _one_process(group)
    add = parser.add_argument
    add("--alpha", type=float, default=0.05, help="0.05, the default, gives 95%% intervals")
    add("--summary", action="store_true", help="also print the fit's summary, to standard error")
    _output(parser, "the correlations and the principal components")


def _one_process(group: Any) -> None:
    default = "default: auto, which is bm unless the data object, and then lambda"
    text = f"{_PROCESSES}; {_PROCESS_FORMS} ({default})"
    group.add_argument("--process", help=text)


def _compare(parser: ArgumentParser) -> None:
    add = _regression(parser, "tau").add_argument
    add("--process", action="append", help=f"{_PROCESSES}; {_PROCESS_FORMS}. Repeat it for several")
    _jobs(parser)
    _output(parser, "a forest plot of the first slope")


def _info(parser: ArgumentParser) -> None:
    _network(parser)
    _table(parser, is_needed=False)
    _output(parser)


def _plot(parser: ArgumentParser) -> None:
    _network(parser)
    _table(parser, is_needed=False)
    add = parser.add_argument_group("picture").add_argument
    add("-o", "--output", required=True, metavar="FILE", help="such as a .png, .pdf or .svg")
    add("--trait", metavar="NAME", help="a column of TRAITS, or else an annotation of the nodes")
    add("--style", choices=("color", "bars"), default="color", help="how the trait is shown")
    add("--tip-labels", choices=("auto", "yes", "no"), default="auto", help="name the tips")
    add("--no-gamma-labels", action="store_true", help="leave the minor edges unlabelled")
    add("--no-legend", action="store_true", help="leave out the legend")


def _calibrate(parser: ArgumentParser) -> None:
    _network(parser)
    add = parser.add_argument
    meaning = "the tips' distances, square or triangular; without them, Grafen's ages"
    add("distances", metavar="DISTANCES", nargs="?", help=meaning)
    add("-o", "--output", metavar="FILE", help="write the dated network here")
    _cells(parser.add_argument_group("table"))


def _study(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("grid (default: all of the 2022 paper's)").add_argument
    kinds = "balanced, random_split, pure_birth, birth_death, or the file of your own tree"
    add("--trees", nargs="+", metavar="TREE", help=kinds)
    add("--sizes", nargs="+", type=int, metavar="TIPS", help="numbers of tips")
    add("--processes", nargs="+", metavar="NAME", help=_PROCESSES)
    add("--kinds", nargs="+", choices=("root", "clade"), help="where nodes are collapsed")
    add("--levels", nargs="+", type=int, metavar="LEVEL", help="how many eighths, from 1 to 8")
    add("--replicates", type=int, default=100, metavar="N", help="of each cell (default: 100)")
    add = parser.add_argument
    soft = "soft also reports the coverage of the intervals that allow for hidden splits"
    add("--polytomies", choices=("hard", "soft"), default="hard", help=soft)
    add("--seed", type=int, default=0, help="(default: 0)")
    add("--checkpoints", metavar="FOLDER", help="save here as it goes, and resume from here")
    _jobs(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    groups = ("tree", "size", "process", "kind", "level")
    add("--by", nargs="+", choices=groups, default=groups, help="the summary's rows (default: all)")
    add("--each-fit", action="store_true", help="print a row for each fit, and no summary")
    _output(parser, "the study's figures")


def _regression(parser: ArgumentParser, *without: str) -> Any:
    """Add what the commands that fit share, and return the group of the model's options."""
    _network(parser)
    _table(parser, is_needed=True)
    parser.add_argument("formula", metavar="FORMULA", help='such as "log(y) ~ x + factor(group)"')
    return _model(parser, *without)


def _model(parser: ArgumentParser, *without: str) -> Any:
    group = parser.add_argument_group("model")
    for name, about in DECLARED.items():
        if about["flag"] and name not in without:
            default = about["default"]
            text = about["meaning"] + f" (default: {default})" * bool(default)
            flag = f"--{name.replace('_', '-')}"
            group.add_argument(flag, default=default, help=text, **about["flag"])
    return group


def _network(parser: ArgumentParser) -> None:
    parser.add_argument("network", metavar="NETWORK", help="an extended Newick or NEXUS file")
    add = parser.add_argument_group("network").add_argument
    add("--index", type=int, metavar="N", help="which of the file's networks, from 0")
    add(
        "--outgroup",
        action="append",
        metavar="NAME",
        help="root above this tip; repeat it to root above a clade",
    )
    add("--rename", metavar="FILE", help="a table of two columns: a tip's name, and its new name")


def _table(parser: ArgumentParser, *, is_needed: bool) -> None:
    formats = "a CSV, tab-separated, space-separated or Excel table"
    parser.add_argument("traits", metavar="TRAITS", nargs=None if is_needed else "?", help=formats)
    group = parser.add_argument_group("table")
    add = group.add_argument
    add("--taxon", metavar="COLUMN", help="the column of names (default: the first of text)")
    add("--sheet", default="0", help="a workbook's sheet, by name or by position from 0")
    add("--decimal", choices=(".", ","), metavar="MARK", help='the decimal mark, "." or ","')
    add("--header-line", type=int, metavar="N", help="the line of the columns' names, from 1")
    _cells(group)


def _cells(group: Any) -> None:
    """Add what tables of traits and of distances share."""
    add = group.add_argument
    codes = "what else means missing, such as -999; with no CODE, such numbers are data"
    add("--na-values", nargs="*", action="extend", metavar="CODE", help=codes)
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")


def _jobs(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, metavar="N", help="workers; -1 for one per core")


def _output(parser: ArgumentParser, picture: str | None = None) -> Any:
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=("text", "csv", "json"), help="(default: as -o ends, else text)")
    add("-o", "--output", metavar="FILE", help="write here, and not to standard output")
    if picture:
        add("--plot", metavar="FILE", help=f"also draw {picture}, as a .png, .pdf or .svg")
    return add
