"""Problems with an attached data file, a generated data set and images."""

import io

from PIL import Image

from bayes_engine import parse_problem

TREES_CSV = b"species,Height (m),age\noak,12.5,40\nash,9.25,31\noak,14,52\nelm,7.5,18\n"

ATTACHED_SOURCE = """
title = "Tree heights"
topic = "conjugate-updates"
level = 1
answer = { kind = "number" }
question = "Heights are normal with SD <<sigma>>. Under a N(<<m>>, 4) prior, find the posterior mean."

[draw]
sigma = "grid(2, 6, 0.1)"
m = "grid(2, 8, 0.1)"

[[step]]
name = "posterior_mean"
ask = "Weight the means by their precisions."
value = "(m / 4 + sum(Height_m) / sigma^2) / (1 / 4 + length(Height_m) / sigma^2)"
show = "It is <<posterior_mean>>."

[[data]]
file = "trees.csv"
"""

GENERATED_SOURCE = """
title = "Doses"
topic = "conjugate-updates"
level = 1
answer = { kind = "number" }
question = "Find the least-squares slope through the origin."

[draw]
true_slope = "grid(1.013, 9, 0.01)"
x = "grid(1, 9, 0.5, 20)"
y = "round(rnorm(true_slope * x, 2), 2)"

[[step]]
name = "slope"
ask = "Divide the sum of products by the sum of squares."
value = "sum(x * y) / sum(x^2)"
show = "It is <<slope>>."

[[data]]
columns = ["x", "y"]
"""

FIGURES_SOURCE = """
[[figure]]
image = "map.png"
alt = 'A map of the "north" <wood>'
place = "question"

[[figure]]
image = "working.png"
alt = "The working"
"""


def encode_image(colour="red", size=(60, 40), image_format="PNG", mode="RGB", **options):
    buffer = io.BytesIO()
    Image.new(mode, size, colour).save(buffer, image_format, **options)
    return buffer.getvalue()


ILLUSTRATED_SOURCE = ATTACHED_SOURCE + FIGURES_SOURCE
ILLUSTRATED_FILES = {
    "trees.csv": TREES_CSV,
    "map.png": encode_image("red"),
    "working.png": encode_image("blue"),
}


def parse_attached(content=TREES_CSV, options=""):
    """Return the tree problem with the data file `content`, and the lines `options` in its `[[data]]`."""
    return parse_problem(ATTACHED_SOURCE + options, "trees", files={"trees.csv": content})


def parse_illustrated():
    return parse_problem(ILLUSTRATED_SOURCE, "trees", files=ILLUSTRATED_FILES)
