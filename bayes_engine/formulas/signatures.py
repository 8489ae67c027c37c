"""Matches the arguments of a call to a function's parameters, by R's rules."""

from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature


def format_parameter_name(name: str) -> str:
    """Return R's spelling of the Python parameter `name`."""
    return {"lambda_": "lambda", "lower_tail": "lower.tail", "log_p": "log.p"}.get(name, name)


def format_parameters(signature: Signature) -> list[str]:
    """Return the positional parameters as the manual shows them, with optional ones in square brackets."""

    def format_parameter(parameter: Parameter) -> str:
        name = format_parameter_name(parameter.name)
        if parameter.kind is parameter.VAR_POSITIONAL:
            return f"{name}…"
        return name if parameter.default is parameter.empty else f"[{name}]"

    return [
        format_parameter(item) for item in signature.parameters.values() if item.kind is not item.KEYWORD_ONLY
    ]


def _resolve_name(signature: Signature, name: str) -> str:
    """Return the parameter that `name` spells in full, or else abbreviates."""
    spelling = name.replace(".", "_")
    if spelling in signature.parameters:
        return spelling
    matches = [known for known in signature.parameters if known.startswith(spelling)]
    if len(matches) == 1:
        return matches[0]
    choices = ", ".join(map(format_parameter_name, matches or signature.parameters))
    problem = "is ambiguous" if matches else "is not an argument"
    raise ValueError(f"{format_parameter_name(name)} {problem} (choose from {choices})")


def bind_arguments[T](
    signature: Signature, positional: Sequence[T], named: Mapping[str, T]
) -> tuple[list[T], dict[str, T]]:
    """Return the positional and keyword arguments of the Python call, with as many as possible positional.

    Named arguments are matched first, and `positional` fills the other parameters in order. Raise
    `ValueError` if an argument is unknown, repeated, missing or extra.
    """
    parameters = signature.parameters.values()
    if any(item.kind is item.VAR_POSITIONAL for item in parameters):
        if named:
            raise ValueError("its arguments have no names")
        if len(positional) < len(parameters) - 1:
            raise ValueError("wrong number of arguments")
        return list(positional), {}
    bound = {_resolve_name(signature, name): value for name, value in named.items()}
    if len(bound) < len(named):
        raise ValueError("an argument is named twice")
    order = [item.name for item in parameters if item.kind is not item.KEYWORD_ONLY]
    unnamed = [name for name in order if name not in bound]
    if len(positional) > len(unnamed):
        raise ValueError("wrong number of arguments")
    bound.update(zip(unnamed, positional, strict=False))
    for item in parameters:
        if item.default is item.empty and item.name not in bound:
            raise ValueError(f"the argument {format_parameter_name(item.name)} is missing")
    leading_count = next((index for index, name in enumerate(order) if name not in bound), len(order))
    return [bound.pop(name) for name in order[:leading_count]], bound
