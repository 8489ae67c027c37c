"""Problem files within the size limit that maximise CPU and memory use.

As a script, previews each under rlimits.
"""

import json
import resource
import time

import django

HEAD = 'title = "t"\ntopic = "intervals"\nlevel = 1\nanswer = { kind = "number" }\n'
# Far above the expected time, so that a busy machine passes but a hang fails.
MAX_SECONDS_PER_FILE = 5
MAX_MEGABYTES = 1500


def build_source(question="<<a>>", value="a / 7", top="", draw="", steps=(), rest="", show="s"):
    step_tables = "".join(
        f"[[step]]\nname = 's{index}'\nask = 'q'\nvalue = '''{formula}'''\nshow = '''{show}'''\n"
        for index, formula in enumerate([*steps, value])
    )
    draws = f"[draw]\na = 'integer(100, 9999)'\n{draw}\n"
    return f"{HEAD}{top}\nquestion = '''{question} '''\n{draws}{step_tables}{rest}"


def build_rejected_source(draw="", **parts):
    """Return a source whose draws are always rejected, so that every attempt repeats its cost."""
    return build_source(value="0.5 + 0 * a", draw=f"v = 'seq(1, 500)'\n{draw}", **parts)


def build_repeated_call_source(call):
    return build_rejected_source(steps=["+".join([f"length({call})"] * 20)] * 10)


def build_repeated_text_source(text):
    return build_source(show="<<w>> <<a>>", steps=["a"] * 19, rest=f"[words]\nw = '''{text} '''")


def build_long_text_source(piece, length=7900, around=""):
    text = around + piece * (length // len(piece.encode())) + around
    return build_source(question="<<a>> " + text, show="x " + text, top=f"closing = '''y {text} '''")


def build_figure_source(layer, more=""):
    return build_source(rest=f"[[figure]]\nalt = 'a'\n{more}\nlayers = [{', '.join([layer] * 16)}]\n" * 4)


LONG_SUM = "sum(" + ",".join(["a"] * 900) + ")"
CHAINS = "run_chains(hierarchical_posterior(seq(1, 8), seq(1, 8), 0, 5, 5), 1, 2500, 1, a)"
FILES = {
    "a key of many parts": "a" + ".a" * 31_000 + " = 1",
    "many keys of many parts": "".join(f"k{at}" + ".a" * 199 + " = 1\n" for at in range(150)),
    "deep lists": "a = " + "[" * 60_000,
    "a chain of words": build_source(
        rest="[[story]]\nname='st'\n" + "".join(f"w{n}='<<w{n + 1}>>'\n" for n in range(3400))
    ),
    "words that double": build_source(
        "<<w0>>", rest="[words]\nw39='x'\n" + "".join(f"w{n}='<<w{n + 1}>><<w{n + 1}>>'\n" for n in range(39))
    ),
    "an impossible condition": build_source(top="require = ['a < 0']"),
    "long conditions of mistakes": build_rejected_source(
        rest="".join(
            f"[[mistake]]\nname='m{n}'\nreplace={{s0='{n + 2}'}}\nfeedback='f'\nwhen='{LONG_SUM}'\n"
            for n in range(12)
        )
    ),
    "lists as steps": build_rejected_source(steps=["v"] * 19),
    "lists as parameters": build_rejected_source("".join(f"v{n} = 'v'\n" for n in range(38))),
    "long texts as parameters": build_source(
        draw="".join(f"t{n} = 'rep(\"{'x' * 1500}\", 500)'\n" for n in range(38))
    ),
    "a question full of numbers": build_rejected_source(
        question="<<rep(w, 500)>>", rest=f"[words]\nw = '{' '.join(map(str, range(1700)))}'"
    ),
    **{
        call: build_repeated_call_source(call)
        for call in (
            "qbeta(1e-300, 0.975, v * 1e-300)",
            "pbeta(0.5, 1e9 - v, 1e9 - v)",
            "hpd_tail(1e-12, 1e6 + v, 5e8)",
            "hpd_tail(0.9, 2 + v, a)",
            "choose(1000, v)",
            "round(v * 1e290, 170)",
            "mod(v, 7)",
            "figures(v, 3)",
            "var(v)",
            "match(0, v)",
            "an(join(v, v[1]))",
            "chance_larger(1000, a, 0.975, 1.0001)",
            'posterior_sd(logistic_posterior(seq(1, 8), rep(a, 8), seq(1, 8), 9, 9), "beta")',
            "posterior_density(hierarchical_posterior(seq(1, 8), seq(1, 8), 0, a, 5), 1, v)",
            "ess_reached(tuning_challenge(normal_target(0, 1), 5000, 9, 9, a), 1)",
        )
    },
    "a sampler": build_rejected_source(
        rest="[sampler]\n" + "".join(f"c{n} = '{CHAINS}'\n" for n in range(40))
    ),
    "examples": build_rejected_source(
        steps=["v"] * 19, top="require=['a<0']", rest="[[example]]\ngiven={}\nkey=1\n" * 20
    ),
    "many texts just under the limit": build_repeated_text_source("$x+1$ " * 1300),
    "many short texts": build_repeated_text_source("$" + "x+" * 500 + "$"),
    **{
        f"markdown {piece!r}": build_long_text_source(piece)
        for piece in ("[", "![", "*a_", "- a\n", "\\", "$1$", "1")
    },
    **{
        f"latex {piece}": build_long_text_source(piece, around="$")
        for piece in (
            "{",
            "(",
            "x+",
            "x' ",
            r"(\sqrt)",
            r"(\text{)}",
            r"(\frac1)",
            "(x^)",
            r"\langle ",
            "⟦",
            r"\mathopen x",
            r"\bigl)",
            r"\pmod\hat",
        )
    },
    "brackets closed in another cell": build_source(
        r"$\begin{matrix}" + "(" * 35 + "&" + ")" * 35 + r"\end{matrix}$"
    ),
    "a macro": build_source(r"$\def\z{" + "x" * 7000 + "}" + r"\z" * 49 + "$"),
    "a table of short rows": build_source("|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "a\n" * 1000),
    "a link by reference": build_source("[a]: http://" + "b" * 4000 + "\n\n" + "[a]" * 1200),
    "a figure many times": build_source("![a](figure:f1)" * 500, rest="[[figure]]\nalt='a'\nrange='[0, 1]'"),
    "many points": build_figure_source("{ kind = 'points', x = 'seq(1, 500)', y = 'seq(1, 500)' }"),
    "many bars": build_figure_source(
        "{ kind = 'bars', y = 'seq(1, 500)' }", "categories = 'rep(\"a b c d e f\", 500)'"
    ),
    "many curves": build_figure_source("{ x = 'seq(1, 500)', y = 'mod(seq(1, 500), 2)' }"),
    "a narrow slot": build_figure_source(
        "{ kind = 'bars', y = '1' }", "categories = '[1, 2]'\nrange = '[0, 1e299]'"
    ),
    "many panels": build_source(
        rest=f"[sampler]\nc = '{CHAINS}'\n[[figure]]\nalt='a'\npanels='rep(trace_panel(c), 9)'"
    ),
}


def main():
    django.setup()
    from practice.authoring.presenters import build_problem_preview

    build_problem_preview(build_source(value="qbeta(0.5, a, a) + hpd_tail(0.5, a, a) / a"), "warm")
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEGABYTES * 2**20,) * 2)
    for name, source in FILES.items():
        started = time.process_time()
        resource.setrlimit(resource.RLIMIT_CPU, (int(started) + MAX_SECONDS_PER_FILE, resource.RLIM_INFINITY))
        result = build_problem_preview(source, "expensive")
        seconds = round(time.process_time() - started, 2)
        print(
            json.dumps([name, seconds, len(result.html), [error.cause for error in result.errors][-1:]]),
            flush=True,
        )


if __name__ == "__main__":
    main()
