"""Models from the Hugging Face hub."""

import errno
import sys
from functools import cache
from pathlib import Path

from lfgraph.errors import GraphError

MODEL_FILES = ("config.json", "model.safetensors")


@cache
def hub_folder(name: str, revision: str | None, setting: str) -> str:
    """A model's folder in the hub's cache. It is downloaded only if it is not there.

    `setting` is the parameter with which a user can name a local folder instead.
    """
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # Otherwise the client describes this machine's software to the hub, in requests of its own too.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        paths = [try_to_load_from_cache(name, part, revision=revision) for part in MODEL_FILES]
        if not all(isinstance(path, str) for path in paths):
            # The small file comes first, so that a failure is told in one line.
            paths = [hf_hub_download(name, MODEL_FILES[0], revision=revision)]
            print(
                f"downloading the model {name} from huggingface.co into {constants.HF_HUB_CACHE}; "
                "this happens once",
                file=sys.stderr,
            )
            hf_hub_download(name, MODEL_FILES[1], revision=Path(str(paths[0])).parent.name)
    except Exception as error:  # the hub's client and its transport raise many kinds
        if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
            raise GraphError(
                f"the model {name} cannot be saved in {constants.HF_HUB_CACHE} ({error.strerror}); "
                "set HF_HOME to a folder that you can write."
            ) from None
        raise GraphError(
            f"the model {name} is not cached and cannot be downloaded from huggingface.co "
            f"({_cause(error)}); mend that, or name a folder with --set {setting}=DIR."
        ) from None
    return str(Path(str(paths[0])).parent)


def _cause(error: BaseException) -> str:
    """What went wrong first. The hub's client wraps most causes in advice about the network."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"it refuses with status {status}: check the model's name, and any HF_TOKEN"
    if status:
        return f"it answers with status {status}"
    if not isinstance(error, ImportError) and (earlier := error.__cause__):
        return _cause(earlier)
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line.rstrip('.')}"
