"""PyMC with nutpie, in an environment without this project. It serves pickled requests from standard input.

A request is (model fields, draw count, seed), and its response is (draws, seconds). The first request
compiles the model, which is not timed; later ones replace its data.
"""

import logging
import os
import pickle
import sys
import time
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import nutpie
import pymc as pm

CHAIN_COUNT = 4


def compile_model(fields: dict[str, Any]) -> tuple[Any, str, list[str]]:
    """Return the compiled model, the name of its data field, and the names of its reported parameters."""
    with pm.Model() as graph:
        if "doses" in fields:
            data_name, parameter_names = "responses", ["alpha", "beta"]
            alpha, beta = pm.Normal("alpha", 0, fields["alpha_sd"]), pm.Normal("beta", 0, fields["beta_sd"])
            log_odds = alpha + beta * np.array(fields["doses"])
            observed = pm.Data(data_name, np.array(fields[data_name]))
            pm.Binomial("y", np.array(fields["trials"]), logit_p=log_odds, observed=observed)
        else:
            data_name, parameter_names = "estimates", ["mu", "tau", "theta"]
            mu = pm.Normal("mu", fields["mu_mean"], fields["mu_sd"])
            tau = pm.HalfCauchy("tau", fields["tau_scale"])
            # Non-centred, as PyMC's documentation advises.
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=len(fields["errors"])))
            observed = pm.Data(data_name, np.array(fields[data_name]))
            pm.Normal("y", theta, np.array(fields["errors"]), observed=observed)
    return nutpie.compile_pymc_model(graph), data_name, parameter_names


def serve_requests(requests: Any, responses: Any) -> None:
    model = None
    while requests.peek(1):
        fields, draw_count, seed = pickle.load(requests)
        compiled, data_name, parameter_names = model = model or compile_model(fields)
        started = time.perf_counter()
        trace = nutpie.sample(
            compiled.with_data(**{data_name: np.array(fields[data_name])}),
            draws=draw_count,
            chains=CHAIN_COUNT,
            cores=os.cpu_count(),
            seed=seed,
            save_warmup=False,
            progress_bar=False,
        )
        draws = np.concatenate([np.atleast_3d(trace.posterior[name].values) for name in parameter_names], 2)
        pickle.dump((draws, time.perf_counter() - started), responses)
        responses.flush()


if __name__ == "__main__":
    logging.getLogger("pymc").setLevel(logging.ERROR)
    output = sys.stdout.buffer
    with redirect_stdout(sys.stderr):
        serve_requests(sys.stdin.buffer, output)
