"""Makes a hook from a function that may decline."""

from collections.abc import Callable
from typing import Any

from seekless._run.startup import note


def or_original(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The original function runs if the substitute returns None, raises, or does not know the call's arguments."""

    def decorate(substitute: Callable[..., Any]) -> Callable[..., Any]:
        def hook(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
            try:
                result = substitute(*arguments, **keywords)
            except Exception as error:
                note(f"Some calls of {name} ran as before, because Seekless met {error!r}.")
                result = None
            return original(*arguments, **keywords) if result is None else result

        return hook

    return decorate
