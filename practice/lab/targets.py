"""The posteriors that the lab offers. Descriptions are Markdown."""

import math
from dataclasses import dataclass

from bayes_engine.samplers.models import (
    BetaBinomial,
    BivariateNormal,
    Hierarchical,
    Logistic,
    Model,
    Regression,
    TwoModes,
    TwoProportions,
)

# Simulated: thousands of yeast cells in a millilitre, counted every hour.
_HOURS = tuple(range(20))
_YEAST_COUNTS = (
    *(2.1, 2.6, 3.0, 2.9, 4.6, 5.2, 5.5, 7.6, 8.8, 10.5),
    *(12.1, 15.5, 15.9, 20.4, 23.5, 32.0, 35.8, 41.2, 46.5, 59.3),
)


@dataclass(frozen=True)
class Target:
    slug: str
    title: str
    summary: str
    description: str
    model: Model


TARGETS = {
    target.slug: target
    for target in (
        Target(
            "beta-binomial",
            "One proportion",
            "A skewed posterior that you can also work out by hand. Start here.",
            r"With 3 successes in 20 trials and a Beta(2, 2) prior, $\theta$ has a Beta(5, 19) posterior.",
            BetaBinomial(a=2, b=2, successes=3, trials=20),
        ),
        Target(
            "two-modes",
            "Two modes",
            "Two peaks, and a valley between them that small steps never cross.",
            r"The target is the mixture $0.3\,N(-5, 1) + 0.7\,N(5, 1)$, whose mean is 2.",
            TwoModes(first=-5, second=5, sd=1, weight=0.3),
        ),
        Target(
            "correlated-pair",
            "A correlated pair",
            "A long, narrow ridge that makes Gibbs zigzag.",
            r"$\theta_1$ and $\theta_2$ are standard normal, with correlation 0.99.",
            BivariateNormal(correlation=0.99),
        ),
        Target(
            "logistic",
            "Dose and response",
            "A logistic regression, with no closed form to fall back on.",
            r"At log doses $x$ = 0, 1, 2, 3 and 4, the numbers responding out of 6 are 0, 2, 2, 5 and 6. "
            r"The log odds are $\alpha + \beta x$, and each coefficient has a $N(0, 3^2)$ prior.",
            Logistic(
                doses=(0, 1, 2, 3, 4), trials=(6,) * 5, responses=(0, 2, 2, 5, 6), alpha_sd=3, beta_sd=3
            ),
        ),
        Target(
            "regression",
            "A straight line",
            "A linear regression, with an intercept, a slope and an unknown noise SD.",
            r"In simulated data, $y$ is the log of a yeast count after $x$ = 0, 1, …, 19 hours, and "
            r"$y \sim N(\alpha + \beta x, \sigma^2)$. Each coefficient has a $N(0, 5^2)$ prior, "
            r"and $\sigma$ a half-normal prior of scale 1.",
            Regression(
                x=_HOURS,
                y=tuple(round(math.log(count), 2) for count in _YEAST_COUNTS),
                alpha_sd=5,
                beta_sd=5,
                sigma_scale=1,
            ),
        ),
        Target(
            "growth-curve",
            "A line through a curve",
            "A regression that samples well, and fails its posterior predictive check.",
            r"In simulated data, $y$ is a yeast count after $x$ = 0, 1, …, 19 hours, and "
            r"$y \sim N(\alpha + \beta x, \sigma^2)$. Each coefficient has a $N(0, 20^2)$ prior, "
            r"and $\sigma$ a half-normal prior of scale 20.",
            Regression(x=_HOURS, y=_YEAST_COUNTS, alpha_sd=20, beta_sd=20, sigma_scale=20),
        ),
        Target(
            "two-proportions",
            "Two proportions",
            "Two arms of a trial, and the chance that the first is better.",
            "One arm has 14 successes in 20 and the other has 9 in 20. Each rate has a Beta(2, 2) prior.",
            TwoProportions(a=(2, 2), b=(2, 2), successes=(14, 9), trials=(20, 20)),
        ),
        Target(
            "eight-schools",
            "Eight schools",
            "The classic hierarchical model: ten parameters and a funnel.",
            r"Coaching effects in eight schools (Rubin, 1981), with $\theta_j \sim N(\mu, \tau^2)$, "
            r"$\mu \sim N(0, 5^2)$ and a half-Cauchy prior of scale 5 on $\tau$.",
            Hierarchical(
                estimates=(28, 8, -3, 7, -1, 1, 18, 12),
                errors=(15, 10, 16, 11, 9, 11, 10, 18),
                mu_sd=5,
                tau_scale=5,
            ),
        ),
    )
}
