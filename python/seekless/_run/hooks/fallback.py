"""Makes a hook from a function that may decline."""

from collections.abc import Callable
from typing import Any

from seekless._pipeline.count.signals import raised_by_signal
from seekless._run.startup import note


def or_original(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The original function runs if the substitute returns None, raises, or does not know the arguments."""

    def decorate(substitute: Callable[..., Any]) -> Callable[..., Any]:
        def hook(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
            try:
                result = substitute(original, *arguments, **keywords)
            except Exception as error:
                if raised_by_signal(error):
                    raise
                note(f"Some calls of {name} ran as before, because Seekless met {error!r}.")
                result = None
            return original(*arguments, **keywords) if result is None else result

        return hook

    return decorate
