"""The subject of a lab page: a built-in target, or the model or chains of a student's variant."""

from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from bayes_engine.answer_types.number import get_challenge
from bayes_engine.problems.sampler_data import get_chains, get_posterior
from bayes_engine.samplers import Chains, Model, sample
from bayes_engine.samplers.tuning import TuningChallenge
from practice.lab.targets import TARGETS, Target
from practice.models import IssuedVariant, LabRun
from practice.selectors import get_parts


@dataclass(frozen=True)
class LabContext:
    """Has either a `model` to sample or `given_chains` to summarise."""

    model: Model | None = None
    given_chains: Chains | None = None
    challenge: TuningChallenge | None = None
    target: Target | None = None
    issued_variant: IssuedVariant | None = None

    @property
    def title(self) -> str:
        if self.issued_variant:
            return self.issued_variant.problem.title
        return self.target.title if self.target else ""

    @property
    def statement(self) -> str:
        """The variant's question in Markdown, with every part."""
        if self.issued_variant is None:
            return ""
        variant = self.issued_variant.engine_variant
        if not variant.name:
            return variant.statement
        parts = (row.engine_variant for row in get_parts(self.issued_variant))
        return "\n\n".join([variant.scenario, *(f"**({part.letter})** {part.statement}" for part in parts)])

    @property
    def parameter_names(self) -> tuple[str, ...]:
        source = self.given_chains or self.model
        return source.names if source else ()

    @property
    def main_parameter(self) -> str:
        return self.parameter_names[self.model.focus if self.model else 0]

    @property
    def reference_model(self) -> Model | None:
        """The model whose true density and means may be shown. For a problem they would reveal the key."""
        return self.target.model if self.target else None

    @property
    def is_graded(self) -> bool:
        return self.issued_variant is not None and self.issued_variant.graded

    @property
    def stores_draws(self) -> bool:
        """False for practice tuning runs, which are never deleted and can be recomputed from the seed."""
        return self.model is not None and (self.challenge is None or self.is_graded)

    def get_runs(self, owner_id: int | None) -> QuerySet[LabRun]:
        """Return the owner's runs, newest first, with their draws deferred.

        A tuning challenge's runs belong to the variant, so they are returned for any `owner_id` but None.
        """
        if owner_id is None:
            return LabRun.objects.none()
        runs = LabRun.objects.defer("stored_draws").order_by("-number")
        runs = runs if self.challenge else runs.filter(owner_id=owner_id)
        return (
            runs.filter(target=self.target.slug) if self.target else runs.filter(variant=self.issued_variant)
        )

    def load_chains(self, run: LabRun) -> Chains:
        """Return the chains of `run`, recomputing them from its seed if its draws are not stored."""
        if self.given_chains:
            return Chains(self.parameter_names, self.given_chains.draws, run.settings.burn_in)
        if self.model and run.stored_draws is None:
            return sample(self.model, run.settings, np.random.default_rng(run.seed))
        return Chains(self.parameter_names, run.draws, run.settings.burn_in)


def get_target_context(slug: str) -> LabContext | None:
    """Return the context of the built-in target `slug`, or None if there is no such target."""
    target = TARGETS.get(slug)
    return LabContext(model=target.model, target=target) if target else None


def get_variant_context(issued_variant: IssuedVariant) -> LabContext | None:
    """Return the context of a variant, or None if its problem does not use the lab."""
    if challenge := get_challenge(issued_variant.engine_variant):
        return LabContext(model=challenge.target, challenge=challenge, issued_variant=issued_variant)
    if chains := get_chains(issued_variant.engine_variant):
        return LabContext(given_chains=chains, issued_variant=issued_variant)
    if posterior := get_posterior(issued_variant.engine_variant):
        return LabContext(model=posterior, issued_variant=issued_variant)
    return None


def get_run_context(run: LabRun) -> LabContext | None:
    """Return the context that `run` was started in, or None if it no longer exists."""
    return get_variant_context(run.variant) if run.variant else get_target_context(run.target)
