"""A network as an `nn.Sequential`."""

from torch import nn

from fastmlp.export.torch.conv import conv_modules
from fastmlp.export.torch.dense import dense_modules
from fastmlp.export.torch.modules import activation_modules
from fastmlp.layers import ConvLayer
from fastmlp.network import Network


def sequential_of(net: Network) -> nn.Sequential:
    architecture = net.architecture
    sequential = nn.Sequential()
    for number, layer in enumerate(architecture.layers):
        arrays = {role: slot.view(net.variables) for role, slot in architecture.layer_slots[number].items()}
        if number == 0:
            arrays["weights"] = arrays["weights"] * architecture.input_scale
        if isinstance(layer, ConvLayer):
            modules = conv_modules(layer, arrays)
        else:
            follows_conv = 0 < number == architecture.convolutions
            modules = dense_modules(arrays, layer.input_shape if follows_conv else None)
        modules += activation_modules(layer.activation, on_rows=number >= architecture.convolutions)
        for module in modules:
            sequential.append(module.requires_grad_(number not in net.frozen))
    if architecture.convolutions:
        vars(sequential)["fastmlp_input_shape"] = architecture.shapes[0]  # the modules themselves do not say
    return sequential.eval()
