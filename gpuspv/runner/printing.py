"""What kernels print on Vulkan, which only Khronos' validation layer can show."""

import ctypes
import os
import sys

_LAYER = "VK_LAYER_KHRONOS_validation"
_LOADERS = {"win32": "vulkan-1.dll", "darwin": "libvulkan.1.dylib"}
_LAYER_PROPERTIES_BYTES = 520  # sizeof(VkLayerProperties), which starts with the name

LAYER_SETTINGS = {
    "VK_LAYER_PRINTF_ENABLE": "1",
    "VK_LAYER_PRINTF_TO_STDOUT": "1",
    "VK_LAYER_PRINTF_BUFFER_SIZE": str(2**20),
    "VK_LAYER_REPORT_FLAGS": "error",  # It warns that it turns on features for its own use.
}


def ask_for_layer() -> None:
    """Before a device is opened. The loader passes over a layer that is not installed."""
    layers = os.environ.get("VK_INSTANCE_LAYERS", "")
    if _LAYER not in layers:
        os.environ["VK_INSTANCE_LAYERS"] = os.pathsep.join(filter(None, [layers, _LAYER]))
    for name, value in LAYER_SETTINGS.items():
        os.environ.setdefault(name, value)


def warn_without_layer() -> None:
    """Once a Vulkan device is open."""
    loader = ctypes.CDLL(_LOADERS.get(sys.platform, "libvulkan.so.1"))
    count = ctypes.c_uint32()
    loader.vkEnumerateInstanceLayerProperties(ctypes.byref(count), None)
    layers = (ctypes.c_char * _LAYER_PROPERTIES_BYTES * count.value)()
    loader.vkEnumerateInstanceLayerProperties(ctypes.byref(count), layers)
    if not any(layer.value == _LAYER.encode() for layer in layers):
        warning = f"kernels print nothing on Vulkan until you install the layer {_LAYER}"
        print(f"gpuspv: warning: {warning}", file=sys.stderr)
