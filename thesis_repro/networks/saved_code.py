"""Finds what would run code in a saved model's config."""

import re

_CODE_CLASSES = {"Lambda", "__lambda__", "TFSMLayer", "TensorFlowOpLayer", "TorchModuleWrapper"}
# Keras imports whatever module a file names, and calls what it finds there.
_SAFE_MODULES = re.compile(
    r"(tf_)?keras(\.src)?(\.(legacy\.)?(layers|activations|initializers|regularizers|constraints"
    r"|ops|models|engine|dtype_policies|mixed_precision|applications)(\.\w+)*)?"
    r"|keras_hub\.src\.(models|layers|tokenizers)(\.\w+)*"
    # Saved models name our own layers by these modules, which therefore never move.
    r"|thesis_repro\.networks\.(backbone|locally_connected|scattering)"
)
_SAFE_OPERATIONS = re.compile(
    r"(math|nn|linalg|__operators__)\.[\w.]+|(compat\.v1\.)?(cast|clip_by_value|concat|expand_dims"
    r"|convert_to_tensor|gather|identity|pad|reshape|shape|split|squeeze|stack|tile|transpose"
    r"|unstack|where|zeros_like)"
)


def find_code(config: object, layer: str = "the model") -> str | None:
    """Describe the first thing in a model's config that would run code, or return None."""
    if isinstance(config, dict):
        kind, own = config.get("class_name"), config.get("config")
        settings = own if isinstance(own, dict) else {}
        layer = f"layer {settings['name']!r}" if "name" in settings else layer
        if isinstance(kind, str) and kind in _CODE_CLASSES:
            return f"{layer} is or holds a {kind.strip('_').capitalize()}"
        if kind == "TFOpLambda" and not _SAFE_OPERATIONS.fullmatch(str(settings.get("function"))):
            return f"{layer} calls tf.{settings.get('function')}"
        # Without a class it is plain data, such as a vocabulary or a column called "module".
        module = config.get("module") if "class_name" in config else None
        if module and not _SAFE_MODULES.fullmatch(str(module)):
            return f"{layer} imports {kind!r} from {module!r}"
        if kind == "function" and "." in str(own):
            return f"{layer} calls {own!r}"
        # Loading skips the optimizer, the loss and the metrics.
        config = [value for key, value in config.items() if key != "compile_config"]
    if isinstance(config, list):
        for item in config:
            if code := find_code(item, layer):
                return code
    return None
